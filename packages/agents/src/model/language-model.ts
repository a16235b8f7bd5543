import { keepSecret, own, publicUrl, UsageError } from '@nil-bench/base'
import { type Endpoint, endpointModel } from './endpoint-model.ts'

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

type Peculiarities = Partial<Pick<Endpoint, 'api' | 'body'>>

const PROVIDERS: Record<string, { baseUrl: string; key?: string; speaks?: Peculiarities }> = {
  // Its newer models take tools with reasoning only on the Responses API, which most other servers lack.
  openai: { baseUrl: 'https://api.openai.com/v1', key: 'OPENAI_API_KEY', speaks: { api: 'responses' } },
  cerebras: { baseUrl: 'https://api.cerebras.ai/v1', key: 'CEREBRAS_API_KEY' },
  openrouter: {
    baseUrl: 'https://openrouter.ai/api/v1',
    key: 'OPENROUTER_API_KEY',
    // Otherwise it may quietly answer from a provider that ignores the seed.
    speaks: { body: { provider: { require_parameters: true, allow_fallbacks: false } } },
  },
  ollama: { baseUrl: 'http://localhost:11434/v1' },
}

const GENERAL_KEY = 'NIL_BENCH_API_KEY'

function atEndpoint(
  id: string,
  name: string,
  baseUrl: string,
  keyVariable: string,
  env: NodeJS.ProcessEnv,
  speaks?: Peculiarities,
): ResolvedModel {
  const apiKey = keepSecret(env[keyVariable]?.trim()) || 'none'
  const baseURL = baseUrl.replace(/\/+$/, '').replace(/\/chat\/completions$/, '')
  return {
    id,
    endpoint: publicUrl(baseURL),
    query: new URL(baseURL).search,
    keyVariable,
    load: () => endpointModel({ name, baseURL, apiKey, api: 'chat', ...speaks }),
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
  return atEndpoint(choice, rest.join('/'), provider.baseUrl, keyVariable, env, provider.speaks)
}
