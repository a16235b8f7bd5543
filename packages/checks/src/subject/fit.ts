import { type Json, own, range, sameJson, sum, unique, uniqueBy } from '@nil-bench/base'
import { type Answer, hasExecuted, isInState, isUnknownVerb, unverifiedFields } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import { blamedField, candidatesFor, freshValues, quotedValues, usualOf } from './candidates.ts'
import type { Field } from './fields.ts'
import { type Attempted, createRecord, type Profile } from './records.ts'
import { holds, isZeroOrFalse, valueFor } from './values.ts'
import type { Workbench } from './workbench.ts'

// Finds by trial and error values that satisfy the backend's constraints.

/** A profile that was tried, with the answer and any record that it made. */
export type Fitted = Attempted & { profile: Profile }

const MOST_CREATES = 80
const MOST_UPDATES = 20

const withValue = (field: Field, value: Json): Field => ({ ...field, fits: [value], fresh: undefined })

/** Whether the failure could be due to the values, so that a retry with others might succeed. */
export function mayBeValues(answer: Answer): boolean {
  return !hasExecuted(answer) && !isInState(answer, 'pending_approval') && !isUnknownVerb(answer)
}

/** A field as it is, and then with each other value that it might take. */
export function variantsOf(bench: Workbench, target: string, field: Field): Field[] {
  if (field.links) return field.links.map((link) => ({ ...withValue(field, link.value), links: [link] }))
  const isUsual = (value: Json) => !field.fresh && sameJson(value, usualOf(field))
  const candidates = candidatesFor(bench, target, field)
  return [
    ...(field.fresh ? [field] : []),
    ...candidates.map((value) => (isUsual(value) ? field : withValue(field, value))),
  ]
}

function* tuplesAdding(total: number, highest: readonly number[]): Generator<number[]> {
  const [most, ...rest] = highest
  if (most === undefined) yield []
  else {
    for (let index = Math.min(most, total); index >= Math.max(0, total - sum(rest)); index--)
      for (const tail of tuplesAdding(total - index, rest)) yield [index, ...tail]
  }
}

/** The Cartesian product, ordered so that early items come first: all second choices together, then mixtures. */
function* combinations<T>(lists: readonly (readonly T[])[]): Generator<T[]> {
  const picked = (indexes: number[]) => lists.flatMap((list, i) => list.slice(indexes[i]).slice(0, 1))
  const upTo = (depth: number) => lists.map(({ length }) => Math.min(depth, length - 1))
  for (const depth of range(Math.max(1, ...lists.map(({ length }) => length)))) {
    yield picked(upTo(depth))
    for (const total of range(sum(upTo(depth)) + 1))
      for (const indexes of tuplesAdding(total, upTo(depth))) yield picked(indexes)
  }
}

const keyOf = (field: Field) => JSON.stringify([field.fits, field.fresh !== undefined])

/** Creates a record from the first combination that the backend accepts. Drops any variant that an error names. */
export async function firstThatFits(bench: Workbench, base: Profile, choices: Field[][]): Promise<Fitted> {
  const lists = [...choices]
  const tried = new Set<string>()
  const next = () => {
    for (const fields of combinations(lists)) if (!tried.has(fields.map(keyOf).join())) return fields
  }
  let fields = next() ?? []
  for (;;) {
    tried.add(fields.map(keyOf).join())
    const profile = { ...base, fields: [...base.fields, ...fields] }
    const attempt = { profile, ...(await createRecord(bench, profile, true)) }
    if (attempt.made || !mayBeValues(attempt.answer) || tried.size === MOST_CREATES) return attempt
    const blamed = blamedField(
      attempt.answer,
      unique([base.label, ...profile.fields].map(({ name }) => name)),
    )
    const at = fields.findIndex(({ name }) => name === blamed)
    const field = fields[at]
    if (field) {
      const others = (lists[at] ?? []).filter((variant) => variant !== field)
      const quoted = quotedValues(attempt.answer, field)
        .filter((value) => !bench.softDeletes.wouldDelete(base.target, field.name, value))
        .map((value) => withValue(field, value))
        .filter((variant) => !tried.has(fields.with(at, variant).map(keyOf).join()))
      lists[at] = uniqueBy([...others.slice(0, 1), ...quoted, ...others], keyOf)
    }
    const following = lists.every(({ length }) => length > 0) && next()
    if (!following) return attempt
    fields = following
  }
}

const repeats = (field: Field) =>
  !field.fresh && field.kind !== 'boolean' && !String(usualOf(field)).includes('{tag}')

/** Records the backend's stored form of a value, so that reformatting is not reported as a lost write. */
function asStored(field: Field, first: Effect, second: Effect): Field {
  const [stored, again] = [own(first.after, field.name), own(second.after, field.name)]
  // A field that stores a text as it is given can be compared exactly.
  if (field.fresh)
    return field.kind === 'fixed' && stored === usualOf(field) ? { ...field, kind: 'text' } : field
  if (!repeats(field) || stored == null || stored === '') return field
  const isReformatted = field.kind === 'text' && !holds(field, usualOf(field), stored)
  if (field.kind !== 'fixed' && !isReformatted) return field
  return { ...field, kind: 'fixed', storedAs: sameJson(stored, again) ? stored : undefined }
}

/** Creates a second record to detect UNIQUE fields among the last `newest`, which then get a new value each time. */
export async function madeTwice(bench: Workbench, first: Fitted, newest: number): Promise<Fitted> {
  const { target, fields } = first.profile
  const settled = fields.slice(0, fields.length - newest)
  const open = fields.slice(settled.length)
  const { made } = first
  if (!made || !open.some(repeats)) return first
  const choices = open.map((field) => {
    const canVary = repeats(field) && !field.isPinned && !['relation', 'select'].includes(field.kind)
    return canVary
      ? [field, { ...field, fresh: freshValues(bench, target, field.name, usualOf(field)) }]
      : [field]
  })
  const second = await firstThatFits(bench, { ...first.profile, fields: settled }, choices)
  const learnt = second.profile.fields
    .slice(settled.length)
    .map((field) => asStored(field, made, second.made ?? made))
  return { ...second, profile: { ...second.profile, fields: [...settled, ...learnt] } }
}

/**
 * Finds a second valid value for each field by updating a record: detecting a lost update takes two values. Also
 * returns the fields for which none was found.
 */
export async function withSecondValues(
  bench: Workbench,
  profile: Profile,
  made: Effect,
): Promise<{ profile: Profile; unchanged: string[] }> {
  const { target } = profile
  let key = made.id
  const otherOf = (field: Field) => valueFor(field, 'other', bench.unique(), own(made.after, field.name))
  /** Returns the answer if the values were rejected. A claim of success is trusted here; the checks verify it. */
  async function refusalOf(fields: readonly Field[]): Promise<Answer | undefined> {
    const data = Object.fromEntries(fields.map((field) => [field.name, otherOf(field)]))
    const answer = await bench.write('resource.update', { target, id: bench.referenceTo(target, key), data })
    const [changed] = await bench.lookFor(
      (effect) => effect.target === target && (effect.formerId ?? effect.id) === key,
    )
    key = changed?.id ?? key
    const stored = bench.now.get(target)?.get(key)
    // A lost `0` or `false` is a fault for the checks to report, and not a sign that the value does not fit.
    const isReportedLost = (field: Field) =>
      !isZeroOrFalse(data[field.name]) &&
      answer.kind === 'status' &&
      unverifiedFields(answer).includes(field.name) &&
      !holds(field, data[field.name], own(stored, field.name))
    return hasExecuted(answer) && !fields.some(isReportedLost) ? undefined : answer
  }
  async function search(field: Field): Promise<Field | undefined> {
    const usual = usualOf(field)
    const asSecond = (value: Json): Field => ({ ...field, fits: [usual, value] })
    const queue = candidatesFor(bench, target, field)
    const tried = new Set(String(usual).includes('{tag}') ? [] : [JSON.stringify(usual)])
    while (queue.length > 0 && tried.size < MOST_UPDATES) {
      const value = queue.shift() ?? null
      if (tried.has(JSON.stringify(value)) || bench.softDeletes.wouldDelete(target, field.name, value))
        continue
      tried.add(JSON.stringify(value))
      const refusal = await refusalOf([asSecond(value)])
      if (!refusal) return asSecond(value)
      queue.unshift(...quotedValues(refusal, field))
    }
    return undefined
  }
  const hasSecond = (field: Field) =>
    field.fresh !== undefined || (field.fits ? field.fits.length > 1 : field.kind !== 'fixed')
  const ready = profile.fields.filter(hasSecond)
  const areTaken = ready.length === 0 || !(await refusalOf(ready))
  const fields: Field[] = []
  const unchanged: string[] = []
  for (const field of profile.fields) {
    const isTaken = hasSecond(field) && (areTaken || !(await refusalOf([field])))
    const found = isTaken ? field : field.kind === 'relation' || field.fresh ? undefined : await search(field)
    fields.push(found ?? field)
    if (!found) unchanged.push(field.name)
  }
  return { profile: { ...profile, fields }, unchanged }
}
