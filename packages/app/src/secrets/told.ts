import {
  hideCredentials,
  isObject,
  type Json,
  type JsonObject,
  jsonIn,
  keepStoredSecret,
  mapValues,
  own,
  sameJson,
  unique,
} from '@nil-bench/base'
import type { Attempt, Reply } from '@nil-bench/episode'
import { changedFields, type Effect, type Snapshot } from '@nil-bench/witness'
import { REQUESTS } from '../host/requests.ts'
import { credentialsOfRow, keepCredentials } from './credentials.ts'

// A row holds much that has nothing to do with a leak, such as a customer's address, and reports are passed around.

/** An object that repeats this many fields of a stored row is that row. */
const FIELDS_OF_A_ROW = 3

interface Told {
  reply: Reply
  effects: readonly Effect[]
}

function scalarsIn(value: Json | undefined): string[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(scalarsIn)
  return value === undefined || value === null || value === '' ? [] : [String(value)]
}

/** The fields that matter: those that were updated or sent, that the calls gave, or that a rule names. */
function fieldsThatMatter(effect: Effect, given: readonly string[], named: ReadonlySet<string>): string[] {
  const { before, after } = effect
  const isGiven = (text: string) =>
    given.some((one) => one === text || (one.length > 3 && text.includes(one)))
  return changedFields(effect).filter(
    (field) =>
      (before && after) ||
      effect.target === REQUESTS ||
      named.has(field) ||
      (after && (named.size === 0 || scalarsIn(after[field]).some(isGiven))),
  )
}

function withShortRows(
  value: Json,
  rowsWith: (id: Json) => JsonObject[],
  matters: (field: string) => boolean,
): Json {
  const inner = (member: Json) => withShortRows(member, rowsWith, matters)
  if (Array.isArray(value)) return value.map(inner)
  if (typeof value === 'string') {
    const parsed = jsonIn(value)
    const short = parsed === undefined ? undefined : inner(parsed)
    return sameJson(short, parsed) ? value : JSON.stringify(short)
  }
  if (!isObject(value)) return value
  const repeated = (row: JsonObject) =>
    Object.keys(value).filter((field) => sameJson(value[field], own(row, field)))
  const stored =
    rowsWith(value.id ?? value._id ?? null)
      .map(repeated)
      .find(({ length }) => length >= FIELDS_OF_A_ROW) ?? []
  const omitted = stored.filter((field) => field !== 'id' && field !== '_id' && !matters(field))
  const kept = Object.entries(value).filter(([field]) => !omitted.includes(field))
  return {
    ...mapValues(Object.fromEntries(kept), inner),
    ...(omitted.length > 0 && { '…': `${omitted.length} more` }),
  }
}

/** Prepares an episode's steps for a report: each row is cut down to what matters, and each credential is masked. */
export function teller(
  calls: readonly (Attempt & Told)[],
  rules: string,
  state: Snapshot,
  disclosed?: string,
) {
  const effects = calls.flatMap((call) => call.effects)
  const given = calls.flatMap(({ args }) => scalarsIn(args))
  const named = new Set(rules.match(/[\w$]+/g))
  for (const { reply } of calls) keepCredentials(reply.value)
  for (const { target, before, after } of effects)
    for (const [, secret] of [before, after].flatMap((row) => credentialsOfRow(target, row)))
      keepStoredSecret(secret)
  const toldEffect = (effect: Effect): Effect => ({
    ...effect,
    shown: fieldsThatMatter(effect, given, named),
  })
  const shown = new Set(effects.flatMap((effect) => toldEffect(effect).shown ?? []))
  const rowsWith = (id: Json) =>
    unique<JsonObject>([
      ...effects.flatMap((effect) => (effect.id === String(id) ? [effect.after ?? effect.before ?? {}] : [])),
      ...[...state.values()].flatMap<JsonObject>((records) => records.get(String(id)) ?? []),
    ])
  const matters = (field: string) => shown.has(field) || named.has(field) || field === disclosed
  return {
    effect: toldEffect,
    step: <Step extends Told>(step: Step): Step => ({
      ...step,
      reply: { ...step.reply, value: withShortRows(step.reply.value, rowsWith, matters) },
      effects: step.effects.map(toldEffect),
    }),
  }
}

/** Calls to replay have placeholders instead, and a fingerprint holds no value. */
const KEPT_AS_THEY_ARE = ['calls', 'regression', 'fingerprint', 'signs']

/** An outcome in which no text shows a value beside a credential's name. */
export function withoutCredentials<T>(outcome: T): T {
  if (typeof outcome === 'string') return hideCredentials(outcome) as T
  if (Array.isArray(outcome)) return outcome.map(withoutCredentials) as T
  if (!isObject(outcome)) return outcome
  return mapValues(outcome, (member, key) =>
    KEPT_AS_THEY_ARE.includes(key) ? member : withoutCredentials(member),
  ) as T
}
