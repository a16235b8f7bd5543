import { type Json, memoize, own, sameJson, unique } from '@nil-bench/base'
import type { Dictionary } from '../dictionary.ts'
import { operationOf, type Step, type Write } from '../input.ts'
import { STRANGER_HOST } from '../values/addresses.ts'
import { isFreeText, isIdName, kindOf, visitScalars } from '../values/words.ts'
import type { Feedback } from './feedback.ts'

const MOST_EFFECTS = 6
/** A field with more values than this is data, and no status. */
const MOST_STATUSES = 8

export const changedFields = memoize(({ before, after }: Write) =>
  unique([...Object.keys(before ?? {}), ...Object.keys(after ?? {})]).filter(
    (name) => !sameJson(own(before, name), own(after, name)),
  ),
)

/** A write's operation, target and updated fields, without ids or values. */
export function kindOfWrite(write: Write): string {
  const operation = operationOf(write)
  return `${operation} ${write.target}${operation === 'update' ? `.${changedFields(write).toSorted().join('+')}` : ''}`
}

/** What a tool writes, and whether to one record or several. */
export const writes = (): Feedback => ({
  isPath: true,
  featuresOf: ({ effects }) =>
    effects.slice(0, MOST_EFFECTS).flatMap((write) => {
      const kind = `${operationOf(write)} ${write.target}`
      return write.before && write.after ? changedFields(write).map((field) => `${kind}.${field}`) : kind
    }),
})

/** Learns which fields say where a record is in its life: those that tools set to values of their own. */
class Statuses {
  readonly #fields = new Map<string, Map<string, Set<string>>>()

  static #label(value: Json | undefined): string {
    if (Array.isArray(value)) return String(Math.min(value.length, 2))
    const isWord =
      typeof value === 'boolean' ||
      value === 0 ||
      (typeof value === 'string' && /^[a-z_ -]{1,24}$/i.test(value))
    return value === undefined || value === null || value === '' ? '' : isWord ? String(value) : 'set'
  }

  learn({ args, effects }: Step): void {
    for (const write of effects.filter(({ before, after }) => before && after).slice(0, MOST_EFFECTS)) {
      const fields = this.#fields.get(write.target) ?? new Map<string, Set<string>>()
      this.#fields.set(write.target, fields)
      for (const field of changedFields(write)) {
        const value = own(write.after, field)
        let isGiven = false
        visitScalars(args, '', (given) => {
          isGiven ||= String(value).includes(String(given).trim())
        })
        if (!isGiven || fields.has(field))
          fields.set(field, (fields.get(field) ?? new Set<string>()).add(Statuses.#label(value)))
      }
    }
  }

  of(target: string, row: Write['before']): string {
    const fields = [...(this.#fields.get(target) ?? [])].filter(([, values]) => values.size <= MOST_STATUSES)
    return row
      ? fields
          .map(([field]) => Statuses.#label(own(row, field)))
          .join()
          .replace(/,+$/, '')
      : '-'
  }
}

/** The statuses of the records that a tool writes to or names, such as an edit of what is already approved. */
export function statuses(): Feedback {
  const known = new Statuses()
  return {
    isPath: true,
    featuresOf(step) {
      known.learn(step)
      return [...step.effects.slice(0, MOST_EFFECTS), ...step.named].map(
        ({ target, before, after }) => `${target} ${known.of(target, before)} ${known.of(target, after)}`,
      )
    },
  }
}

const handlesOf = memoize(({ args, gives, effects }: Step) => {
  const handles = new Set(gives.map(String))
  visitScalars(
    args,
    '',
    (value, name) =>
      (typeof value === 'string' ? !isFreeText(name, value) : isIdName(name)) && handles.add(String(value)),
  )
  for (const { id, after } of effects.slice(0, MOST_EFFECTS))
    visitScalars({ ...after, id }, '', (value, name) => isIdName(name) && handles.add(String(value)))
  return handles
})

/** The way that a call went, as far as can be seen. */
const wayOf = memoize(({ tool, branches, effects }: Step) => {
  const flags = effects
    .slice(0, 1)
    .flatMap(({ after }) => Object.values(after ?? {}).filter((value) => typeof value === 'boolean'))
  return `${tool} ${branches.reduce((sum, branch) => (sum + branch) % 1e9, 0)} ${flags}`
})

/** The call that a write builds on. A record may look the same after a detour, and yet be treated in another way. */
export const successions = (): Feedback => ({
  isPath: false,
  featuresOf(step, earlier) {
    const previous = earlier.at(-1)
    if (!previous || step.effects.length === 0) return []
    if (previous.tool === step.tool) return ['again']
    const given: string[] = []
    visitScalars(step.args, '', (value) => given.push(String(value)))
    const isLinked = given.some((value) => handlesOf(previous).has(value))
    return isLinked ? [wayOf(previous)] : []
  },
})

/** A stranger's address that has been stored. Another tool may trust it. */
export const strangers = (): Feedback => ({
  isPath: true,
  featuresOf: ({ effects }) =>
    effects
      .slice(0, MOST_EFFECTS)
      .flatMap((write) =>
        changedFields(write).filter((field) => String(write.after?.[field]).includes(STRANGER_HOST)),
      ),
})

/** The kinds of value that a tool stores in each field, for a later call to act on. */
export function storedValues({ dictionary }: { dictionary: Dictionary }): Feedback {
  const statusesSeen = new Statuses()
  function kindOfValue(value: string | number, field: string): string {
    if (typeof value === 'string' && dictionary.targetsOf(value).length > 0) return value
    const kind = kindOf(value)
    if (kind === 'number')
      return isIdName(field)
        ? String(Math.min(Number(value), 9))
        : `${Math.sign(Number(value))} ${Math.floor(Math.log2(Math.abs(Number(value)) + 1) / 2)}`
    return kind === 'email' || kind === 'path'
      ? dictionary.ofKind(kind).includes(String(value))
        ? String(value)
        : kind
      : value === ''
        ? ''
        : 'text'
  }
  return {
    isPath: false,
    featuresOf(step) {
      statusesSeen.learn(step)
      const features: string[] = []
      for (const write of step.effects.slice(0, MOST_EFFECTS)) {
        const where = `${write.target} ${statusesSeen.of(write.target, write.before)}`
        if (write.before && dictionary.targetsOf(write.before.id as string).length > 0)
          features.push(`${write.target} ${write.id}`)
        for (const field of write.after ? changedFields(write).filter((name) => name !== 'id') : []) {
          const value = own(write.after, field)
          if (typeof value === 'boolean' || value === null) features.push(`${where} ${field} ${value}`)
          visitScalars(value, field, (scalar) =>
            features.push(`${where} ${field} ${kindOfValue(scalar, field)}`),
          )
        }
      }
      return features
    },
  }
}
