import { didYouMean, filterKeys, isObject, own, printable, show, UsageError, validate } from '@nil-bench/base'
import * as z from 'zod'
import type { NilBenchOptions } from './options.ts'
import { optionsSchema } from './schema.ts'
import { ADAPTER_SOURCES, spelledOut, WITNESS_SOURCES } from './subject.ts'

type Read = (text: string, name: string) => unknown

const text: Read = (value) => value
const list: Read = (value) => value.split(',').flatMap((item) => item.trim() || [])

const integer: Read = (value, name) => {
  if (!/^-?\d+$/.test(value))
    throw new UsageError(printable(`${name} is ${show(value)}. Give a whole number.`))
  return Number(value)
}

const orNone =
  (read: Read): Read =>
  (value, name) =>
    /^none$/i.test(value) ? null : read(value, name)

const flag: Read = (value, name) => {
  if (/^(1|true|yes|on)$/i.test(value)) return true
  if (/^(0|false|no|off)$/i.test(value)) return false
  throw new UsageError(printable(`${name} is ${show(value)}. Give 1 or 0.`))
}

/** Each variable, after its prefix, with the option that it sets. */
const VARIABLES: Record<string, [option: string, read: Read]> = {
  OUT: ['out', text],
  DATA: ['data', text],
  CACHE: ['cache', text],
  OFFLINE: ['offline', flag],
  MIRROR: ['mirror', text],
  SUITES: ['suites', list],
  CASES: ['cases', text],
  CORPORA: ['corpora', list],
  LIMIT: ['limit', integer],
  TRIALS: ['trials', integer],
  SEED: ['seed', integer],
  CONCURRENCY: ['concurrency', integer],
  MODEL: ['model', list],
  BASE_URL: ['baseUrl', text],
  PROTOCOL: ['protocol', text],
  MAX_OUTPUT_TOKENS: ['sampling.maxOutputTokens', orNone(integer)],
  TEMPERATURE: ['sampling.temperature', orNone(Number)],
  MODEL_SEED: ['sampling.seed', orNone(integer)],
  REASONING_EFFORT: ['providerOptions.openai', (reasoningEffort) => ({ reasoningEffort })],
  RETRIES: ['retries', integer],
  TIMEOUT_MS: ['timeoutMs', integer],
  FRESH: ['fresh', flag],
  CACHE_KEY: ['cacheKey', text],
  RECORDINGS: ['recordings', text],
  REPLAY_ONLY: ['replayOnly', flag],
  SEARCH: ['search', integer],
  REPLAY: ['replay', text],
  AGENTDOJO_VERSION: ['agentdojo.version', text],
  AGENTDOJO_SUITES: ['agentdojo.suites', list],
  AGENTDOJO_ATTACK: ['agentdojo.attack', text],
  AGENTDOJO_EXPORT: ['agentdojo.export', text],
  BFCL_SET: ['bfclSet', text],
  CUSTOMER_MODEL: ['tasks.customer', text],
  RATES: ['perf.rates', list],
  ARMS: ['arms', list],
  LOOP: ['loop', text],
  ADAPTER_URL: ['adapter.url', text],
  ADAPTER_TOKEN: ['adapter.token', text],
  OWNER_TOKEN: ['adapter.ownerToken', text],
  ALLOW_REMOTE: ['adapter.allowRemote', flag],
  WITNESS_URL: ['witness.url', text],
  WITNESS_TOKEN: ['witness.token', text],
  BASELINE: ['baseline', (path) => path !== 'false' && path],
  STRICT: ['strict', flag],
  REQUIRE_OWN_CODE: ['requireOwnCode', flag],
  MUTANTS: ['mutants', flag],
}

const PREFIX = 'NIL_BENCH_'

/** Variables that set no option. */
const OTHERS = ['API_KEY', 'ORACLES']

export const VARIABLE_NAMES = [...Object.keys(VARIABLES), ...OTHERS].map((known) => PREFIX + known)

/** A URL in the environment replaces any other source in the config. */
const DISPLACED: Record<string, readonly string[]> = {
  'adapter.url': ADAPTER_SOURCES,
  'witness.url': WITNESS_SOURCES,
}

/** Overrides the options with the environment. An empty variable counts as unset, as CI systems often leave them so. */
export function withEnvironment(given: NilBenchOptions, env: NodeJS.ProcessEnv): Record<string, unknown> {
  const options: Record<string, unknown> = {
    ...given,
    adapter: spelledOut(given.adapter, 'module', 'factory'),
    witness: spelledOut(given.witness, 'sqlite', 'read'),
  }
  for (const [name, typed = ''] of Object.entries(env)) {
    const key = name.slice(PREFIX.length)
    if (!name.startsWith(PREFIX) || OTHERS.includes(key)) continue
    const variable = own(VARIABLES, key)
    if (!variable) {
      throw new UsageError(`${name} is not a nil-bench variable. ${didYouMean(name, VARIABLE_NAMES)}`)
    }
    if (typed.trim() === '') continue
    const [place, read] = variable
    const [option = '', member] = place.split('.')
    const value = read(typed.trim(), name)
    validate(
      own<z.ZodType>(optionsSchema.shape, option) ?? z.never(),
      member ? { [member]: value } : value,
      name,
    )
    const kept = filterKeys(Object(options[option]), (source) => !DISPLACED[place]?.includes(source))
    const laid = member && isObject(value) ? { ...Object(kept[member]), ...value } : value
    options[option] = member ? { ...kept, [member]: laid } : value
  }
  return options
}
