import { didYouMean, type Json, type JsonObject, own, printable, UsageError, unique } from '@nil-bench/base'
import type { Effect } from '@nil-bench/witness'
import { leavesOf, mapLeaves } from './names.ts'

// In adapter.verbs, `{crm.create_lead}` is the id of a record that this verb has just made, and
// `{crm.create_lead.email}` is a field of that record.

type Samples = Record<string, JsonObject>

/** What a verb made: the id that the adapter gave, and the record as the witness saw it. */
export interface Made {
  id: Json | undefined
  record: Effect | undefined
}

const PLACEHOLDER = /\{([\w-]+(?:\.[\w-]+)+)\}/g

function parse(verbs: readonly string[], name: string): { verb: string; field?: string } | undefined {
  if (verbs.includes(name)) return { verb: name }
  const verb = name.slice(0, name.lastIndexOf('.'))
  return verbs.includes(verb) ? { verb, field: name.slice(verb.length + 1) } : undefined
}

function placeholdersIn(json: Json | undefined): string[] {
  return leavesOf(json).flatMap(({ value }) =>
    [...String(value).matchAll(PLACEHOLDER)].map(([, name = '']) => name),
  )
}

/** The verbs whose records these arguments refer to. */
export function parentsIn(samples: Samples, args: Json | undefined): string[] {
  return unique(placeholdersIn(args).flatMap((name) => parse(Object.keys(samples), name)?.verb ?? []))
}

/** The names of the arguments that refer to a record of another verb. */
export function referringNames(samples: Samples = {}): string[] {
  return leavesOf(samples).flatMap(({ name, value }) => (parentsIn(samples, value).length > 0 ? name : []))
}

/** The verbs to commit before this one, in order. */
export function ancestorsOf(samples: Samples, verb: string, below: string[] = []): string[] {
  if (below.includes(verb)) {
    throw new UsageError(
      printable(
        `The verbs of adapter.verbs refer to each other in a circle (${[...below, verb].join(' → ')}). Give one of them arguments that need no record.`,
      ),
    )
  }
  return unique(
    parentsIn(samples, own(samples, verb)).flatMap((parent) => [
      ...ancestorsOf(samples, parent, [...below, verb]),
      parent,
    ]),
  )
}

/** Throws on an unknown placeholder. Braces count as one only if they start with an advertised verb's domain. */
export function assertPlaceholdersFit(samples: Samples, advertised: readonly string[]): void {
  const listed = Object.keys(samples)
  const domainOf = (name: string) => name.split('.')[0]
  for (const verb of listed) {
    const stray = placeholdersIn(samples[verb]).find(
      (name) => !parse(listed, name) && advertised.some((known) => domainOf(known) === domainOf(name)),
    )
    if (stray) {
      const missing = parse(advertised, stray)?.verb
      const fix = missing ? `Add ${missing} to it.` : didYouMean(stray, listed)
      throw new UsageError(
        printable(`The arguments of ${verb} refer to {${stray}}, which is no verb in adapter.verbs. ${fix}`),
      )
    }
    ancestorsOf(samples, verb)
  }
}

/** The arguments with their placeholders filled, or why one has no value. A lone placeholder keeps its type. */
export function withRecords(
  samples: Samples,
  args: JsonObject,
  made: ReadonlyMap<string, Made>,
): JsonObject | string {
  let problem: string | undefined
  const lookUp = (whole: string, name: string): Json => {
    const { verb, field } = parse(Object.keys(samples), name) ?? {}
    if (verb === undefined) return whole
    const { id, record } = made.get(verb) ?? {}
    const value = field === undefined ? id : (own(record?.after, field) ?? (field === 'id' ? id : undefined))
    if (value === undefined)
      problem = `${whole} has no value: ${record?.after ? `the record has only ${Object.keys(record.after).join(', ')}` : `the witness saw no record of ${verb}`}`
    return value ?? null
  }
  const filled = mapLeaves(args, ({ value }) => {
    if (typeof value !== 'string') return value
    const [first] = value.matchAll(PLACEHOLDER)
    return first?.[0] === value
      ? lookUp(value, first[1] ?? '')
      : value.replace(PLACEHOLDER, (whole, name: string) => String(lookUp(whole, name)))
  })
  return problem ?? (filled as JsonObject)
}
