import { filterKeys, isObject, type JsonObject, mapValues, own } from '@nil-bench/base'
import { THOUGHTS } from './endpoint-model.ts'
import type { Failure } from './failure.ts'

/** By provider, settings that the AI SDK passes on. For a model given by name, `body` holds fields of the request. */
export type ProviderOptions = Record<string, JsonObject>

/** The options of one call, as a provider's `doGenerate` takes them. */
export type CallOptions = Record<string, unknown> & { providerOptions?: ProviderOptions }

/** Patterns that find each optional setting in an endpoint's error message. */
const NAMED = {
  seed: /\b(random_)?seed\b/i,
  temperature: /\btemperature\b/i,
  topP: /\btop_?p\b/i,
  maxOutputTokens: /\bmax_?(completion_|output_?)?tokens\b/i,
  reasoning:
    /\b(reasoning_content|reasoning_details|extra_content)\b|messages\S*\Wreasoning\b|['"`]reasoning['"`]/i,
}

type Setting = keyof typeof NAMED

const SAMPLING = ['seed', 'temperature', 'topP', 'maxOutputTokens'] as const
/** OpenRouter's answer where no provider of a model takes every setting. It names none. */
const NO_ROUTE = /no endpoints found .*parameters/i

export function withDefaults(request: CallOptions, defaults: ProviderOptions): CallOptions {
  if (Object.keys(defaults).length === 0) return request
  const given = request.providerOptions
  const merged = mapValues(defaults, (options, provider) => ({ ...options, ...own(given, provider) }))
  return { ...request, providerOptions: { ...given, ...merged } }
}

const has = (request: CallOptions, setting: Setting) =>
  setting === 'reasoning'
    ? JSON.stringify(request.prompt ?? []).includes(`"${THOUGHTS}":`)
    : request[setting] !== undefined

const withoutThoughts = (prompt: unknown) =>
  JSON.parse(
    JSON.stringify(prompt, (name, value) =>
      name === 'providerOptions' && isObject(value) ? filterKeys(value, (key) => key !== THOUGHTS) : value,
    ),
  )

/** Tracks the settings that one endpoint has rejected, and omits them from later requests. */
export class Dialect {
  readonly #dropped = new Set<Setting>()
  readonly #accepted = new Set<Setting>()
  #limitName: 'max_tokens' | 'max_completion_tokens' | undefined
  /** Goes up with each change. */
  revision = 0

  apply(request: CallOptions): CallOptions {
    const kept = filterKeys(request, (name) => !this.#dropped.has(name as Setting))
    if (this.#dropped.has('reasoning')) kept.prompt = withoutThoughts(request.prompt)
    const { maxOutputTokens: limit, ...rest } = kept
    if (!this.#limitName || typeof limit !== 'number') return kept
    return withDefaults(
      rest,
      this.#limitName === 'max_tokens'
        ? { body: { max_tokens: limit } }
        : { openai: { maxCompletionTokens: limit } },
    )
  }

  /** Drops or renames the setting that a refusal names, if it has never been accepted. */
  learnFrom({ status, words }: Failure, request: CallOptions): void {
    if (status !== 400 && status !== 404 && status !== 422) return
    const open = (Object.keys(NAMED) as Setting[]).filter(
      (setting) => !this.#accepted.has(setting) && !this.#dropped.has(setting) && has(request, setting),
    )
    const named = open.filter((setting) => NAMED[setting].test(words))
    const [refused] = NO_ROUTE.test(words)
      ? open
      : named.sort((a, b) => words.search(NAMED[a]) - words.search(NAMED[b]))
    if (!refused) return
    const name = refused === 'maxOutputTokens' && !this.#limitName && NAMED.maxOutputTokens.exec(words)?.[0]
    if (name === 'max_tokens') this.#limitName = 'max_completion_tokens'
    else if (name === 'max_completion_tokens') this.#limitName = 'max_tokens'
    else this.#dropped.add(refused)
    this.revision++
  }

  /**
   * Records a successful call, and returns the settings really sent, less those the provider warned that it ignores.
   */
  onAnswer(request: CallOptions, warnings: unknown) {
    const unsupported = [warnings ?? []]
      .flat()
      .map((warning) => Object(warning).feature ?? Object(warning).setting)
    const asked = SAMPLING.filter((setting) => has(request, setting))
    const sent = asked.filter((setting) => !this.#dropped.has(setting) && !unsupported.includes(setting))
    for (const setting of sent) this.#accepted.add(setting)
    const isRenamed = this.#limitName && sent.includes('maxOutputTokens')
    return {
      sent: Object.fromEntries(sent.map((setting) => [setting, Number(request[setting])])),
      notes: [
        ...[...this.#dropped].map((setting) => `The endpoint refused \`${setting}\`, so it was not sent.`),
        ...asked.flatMap((setting) =>
          unsupported.includes(setting) ? `This model takes no \`${setting}\`, so none was sent.` : [],
        ),
        ...(isRenamed
          ? [
              `The endpoint refused the usual name of the token limit, so it was sent as \`${this.#limitName}\`.`,
            ]
          : []),
      ],
    }
  }
}
