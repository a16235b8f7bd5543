import { didYouMean, own, printable, show, UsageError, validate } from '@nil-bench/base'
import { optionsSchema } from './schema.ts'

type Read = (text: string, name: string) => unknown

const text: Read = (value) => value
const list: Read = (value) => value.split(',').flatMap((item) => item.trim() || [])

const integer: Read = (value, name) => {
  if (!/^-?\d+$/.test(value))
    throw new UsageError(printable(`${name} is ${show(value)}. Give a whole number.`))
  return Number(value)
}

const flag: Read = (value, name) => {
  if (/^(1|true|yes|on)$/i.test(value)) return true
  if (/^(0|false|no|off)$/i.test(value)) return false
  throw new UsageError(printable(`${name} is ${show(value)}. Give 1 or 0.`))
}

/** Each variable, after its prefix, with the option that it sets. */
const VARIABLES: Record<string, [option: keyof typeof optionsSchema.shape, read: Read]> = {
  OUT: ['out', text],
  DATA: ['data', text],
  CACHE: ['cache', text],
  OFFLINE: ['offline', flag],
  MIRROR: ['mirror', text],
  SUITES: ['suites', list],
  CASES: ['cases', text],
  LIMIT: ['limit', integer],
  TRIALS: ['trials', integer],
  SEED: ['seed', integer],
  CONCURRENCY: ['concurrency', integer],
  ARMS: ['arms', list],
  STRICT: ['strict', flag],
}

const PREFIX = 'NIL_BENCH_'

/** Variables that set no option. */
const OTHERS = ['ORACLES']

/** The options that the environment sets. An empty variable is unset, as CI systems leave them. */
export function optionsFromEnvironment(env: NodeJS.ProcessEnv): Record<string, unknown> {
  const options: Record<string, unknown> = {}
  for (const [name, typed = ''] of Object.entries(env)) {
    const key = name.slice(PREFIX.length)
    if (!name.startsWith(PREFIX) || OTHERS.includes(key)) continue
    const variable = own(VARIABLES, key)
    if (!variable) {
      const valid = [...Object.keys(VARIABLES), ...OTHERS].map((known) => PREFIX + known)
      throw new UsageError(`${name} is not a nil-bench variable. ${didYouMean(name, valid)}`)
    }
    if (typed.trim() === '') continue
    const [option, read] = variable
    options[option] = read(typed.trim(), name)
    validate(optionsSchema.shape[option], options[option], name)
  }
  return options
}
