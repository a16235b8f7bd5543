import {
  httpCall,
  isObject,
  keepSecret,
  LIMITS,
  own,
  publicUrl,
  tryParseJson,
  UsageError,
} from '@nil-bench/base'

/**
 * The part of an AI SDK language model that nil-bench calls. It is the same in versions 2 to 4 of the
 * provider specification, so any provider works with any major version of `ai`.
 */
export interface LanguageModel {
  readonly provider: string
  readonly modelId: string
  doGenerate(options: never): PromiseLike<unknown>
}

/** A model behind a chat-completions endpoint. */
export interface EndpointModel {
  name: string
  baseUrl: string
  /** The variable that holds the key. Default: `NIL_BENCH_API_KEY`. */
  apiKeyEnv?: string | undefined
}

/** An AI SDK model, `provider/name`, or a name at an endpoint. */
export type ModelChoice = string | EndpointModel | LanguageModel

export interface ResolvedModel {
  id: string
  /** Part of the cache key. It holds no credential. */
  endpoint: string
  /** The query of its URL, which may choose the model and may hold a credential. */
  query?: string
  /** A model object, whose server and middleware cannot be seen from outside. */
  isOpaque?: boolean
  keyVariable?: string
  load(): Promise<LanguageModel>
}

const PROVIDERS: Record<string, { baseUrl: string; key?: string; extra?: object }> = {
  openai: { baseUrl: 'https://api.openai.com/v1', key: 'OPENAI_API_KEY' },
  cerebras: { baseUrl: 'https://api.cerebras.ai/v1', key: 'CEREBRAS_API_KEY' },
  openrouter: {
    baseUrl: 'https://openrouter.ai/api/v1',
    key: 'OPENROUTER_API_KEY',
    // Otherwise it may quietly answer from a provider that ignores the seed.
    extra: { provider: { require_parameters: true, allow_fallbacks: false } },
  },
  ollama: { baseUrl: 'http://localhost:11434/v1' },
}

const GENERAL_KEY = 'NIL_BENCH_API_KEY'
// The caller's signal is the time-out; this only stops a socket from living for ever.
const LONGEST_CALL_MS = 3_600_000

/** A `fetch` whose answer is bounded in size, and which never follows a redirect with the key in hand. */
function boundedFetch(extra: object | undefined): typeof fetch {
  return async (url, init) => {
    const sent = String(init?.body)
    const parsed = extra && tryParseJson(sent)
    const { status, headers, text } = await httpCall(String(url), {
      method: 'POST',
      headers: init?.headers as Record<string, string>,
      body: isObject(parsed) ? JSON.stringify({ ...parsed, ...extra }) : sent,
      signal: init?.signal ?? undefined,
      timeoutMs: LONGEST_CALL_MS,
      maxBytes: LIMITS.modelAnswerBytes,
    })
    const kept = ['content-type', 'retry-after', 'retry-after-ms'].flatMap((name): [string, string][] =>
      headers[name] ? [[name, String(headers[name])]] : [],
    )
    return new Response(text || null, { status, headers: kept })
  }
}

function atEndpoint(
  id: string,
  name: string,
  baseUrl: string,
  keyVariable: string,
  env: NodeJS.ProcessEnv,
  extra?: object,
): ResolvedModel {
  const apiKey = keepSecret(env[keyVariable]?.trim()) || 'none'
  const baseURL = baseUrl.replace(/\/+$/, '').replace(/\/chat\/completions$/, '')
  return {
    id,
    endpoint: publicUrl(baseURL),
    query: new URL(baseURL).search,
    keyVariable,
    async load() {
      const { createOpenAI } = await import('@ai-sdk/openai').catch(() => {
        throw new UsageError(
          'A model given by name needs @ai-sdk/openai. Install it with `npm install -D ai @ai-sdk/openai`.',
        )
      })
      // The default, the Responses API, drops the seed and is missing from most other servers.
      return createOpenAI({ baseURL, apiKey, fetch: boundedFetch(extra) }).chat(name)
    },
  }
}

export function resolveModel(
  choice: ModelChoice,
  baseUrl: string | undefined,
  env: NodeJS.ProcessEnv,
  isNeverCalled = false,
): ResolvedModel {
  if (typeof choice !== 'string') {
    if ('doGenerate' in choice)
      return {
        id: `${choice.provider}/${choice.modelId}`,
        endpoint: choice.provider,
        isOpaque: true,
        load: async () => choice,
      }
    return atEndpoint(choice.name, choice.name, choice.baseUrl, choice.apiKeyEnv ?? GENERAL_KEY, env)
  }
  // A provider's own key is never sent to an address that is not that provider's.
  if (baseUrl) return atEndpoint(choice, choice, baseUrl, GENERAL_KEY, env)
  const [prefix = '', ...rest] = choice.split('/')
  const provider = rest.length > 0 ? own(PROVIDERS, prefix) : undefined
  if (!provider) {
    throw new UsageError(
      `The model "${choice}" has no endpoint. Begin it with ${Object.keys(PROVIDERS).join('/, ')}/, or set NIL_BENCH_BASE_URL.`,
    )
  }
  const keyVariable = env[GENERAL_KEY] || !provider.key ? GENERAL_KEY : provider.key
  if (provider.key && !env[keyVariable] && !isNeverCalled)
    throw new UsageError(`The model "${choice}" needs a key. Set ${provider.key} or ${GENERAL_KEY}.`)
  return atEndpoint(choice, rest.join('/'), provider.baseUrl, keyVariable, env, provider.extra)
}
