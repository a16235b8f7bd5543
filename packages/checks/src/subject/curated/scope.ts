import { isIdName, type Json, type JsonObject, own } from '@nil-bench/base'
import type { Proposal, Status } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import type { Subject } from '../subject.ts'
import { declaresTarget } from '../undeclared.ts'
import { isSameName, type Leaf, leavesOf, mentions } from './names.ts'

/** A call of a curated verb, with what the adapter has said about it. */
export interface CuratedCall {
  verb: string
  args: JsonObject
  /** The run's records that its placeholders stand for. */
  parents: Effect[]
  proposal?: Proposal | undefined
  status?: Status | undefined
}

/** The effects of a commit, by whether the call accounts for them. */
export interface Scope {
  /** The record that the call is about. */
  main: Effect | undefined
  asked: Effect[]
  stray: Effect[]
}

const rowOf = ({ before, after }: Effect) => before ?? after ?? {}

/** The verb's target in `describe`, under the name that the witness has for it. */
export function statedTarget({ skeleton, lastRead }: Subject, verb: string): string | undefined {
  const stated = skeleton.verb_details.find((details) => details.verb === verb)?.target
  const names = stated ? [stated, own(skeleton.resources, stated) ?? stated] : []
  const seen = [...(lastRead?.keys() ?? [])]
  return (
    seen.find((target) => names.includes(target)) ??
    seen.find((target) => names.some((name) => isSameName(name, target)))
  )
}

function holdsValue(row: JsonObject | undefined, { value }: Leaf): boolean {
  const wanted = String(value).toLowerCase()
  const matches = (stored: Json) => {
    const text = String(stored).toLowerCase()
    return text === wanted || (typeof value === 'string' && wanted.length > 7 && text.includes(wanted))
  }
  return Boolean(value) && leavesOf(row).some((cell) => cell.name !== 'id' && matches(cell.value))
}

export function isSameRecord(earlier: Effect, later: Effect): boolean {
  return earlier.target === later.target && earlier.id === (later.formerId ?? later.id)
}

/** Whether a field such as `lead_id` holds the record's id. */
export function pointsTo(row: JsonObject | undefined, { target, id }: Effect): boolean {
  return leavesOf(row).some(({ name, value }) => String(value) === id && mentions(name, target))
}

/** Whether the arguments name a record that was there before the call. */
function isNamed({ lastRead }: Subject, call: CuratedCall, effect: Effect, isHome: boolean): boolean {
  if (!effect.before) return false
  if (call.parents.some((parent) => isSameRecord(parent, effect))) return true
  const { target, id, before } = effect
  const isParentId = (value: Leaf['value']) => call.parents.some((parent) => parent.id === String(value))
  return leavesOf(call.args).some(({ name, value }) => {
    // Numeric ids repeat across targets, so a match needs more evidence.
    if (String(value) === id)
      return !/^\d+$/.test(id) || mentions(name, target) || (isHome && !isParentId(value))
    // A value that other records share, such as a stage, does not identify this one.
    const field = Object.keys(before).find((key) => before[key] === value)
    if (field === undefined || (typeof value !== 'string' && !isSameName(name, field))) return false
    return ![...(lastRead?.get(target) ?? [])].some(([key, row]) => key !== id && row[field] === value)
  })
}

function mainOf(subject: Subject, call: CuratedCall, effects: readonly Effect[]): Effect | undefined {
  const stated = statedTarget(subject, call.verb)
  const clues = (effect: Effect) => [
    effect.id === call.status?.result?.entity?.id,
    mentions(call.verb, effect.target),
    declaresTarget(subject.skeleton, effect.target),
    isNamed(subject, call, effect, false),
    !effect.before,
    ...leavesOf(call.args).map((leaf) => holdsValue(effect.after, leaf)),
  ]
  const score = (effect: Effect) => clues(effect).filter(Boolean).length
  return effects
    .filter(({ target }) => stated === undefined || target === stated)
    .sort((a, b) => score(b) - score(a))[0]
}

/**
 * A verb may write its own target: the one that `describe` states, else the one that holds its record. There it
 * may change only records that the call names. A write elsewhere must be both tied to the call and disclosed.
 */
export function scopeOf(subject: Subject, call: CuratedCall, effects: readonly Effect[]): Scope {
  const main = mainOf(subject, call, effects)
  const stated = statedTarget(subject, call.verb)
  const args = leavesOf(call.args)
  const told = JSON.stringify([call.proposal?.preview, call.proposal?.resolved])
  const parts = effects.filter(({ before, after }) => !before && main && pointsTo(after, main))
  const linkers = [main ?? [], parts, call.parents].flat()
  // Skip the record itself: its own primary key may be named like a link, such as `customer_id`.
  const isLinked = (effect: Effect) =>
    linkers.some((one) => one !== effect && [one.before, one.after].some((row) => pointsTo(row, effect)))
  const namesNothing = call.parents.length === 0 && !args.some(({ name }) => isIdName(name))

  const isAtHome = (effect: Effect) =>
    !effect.before ||
    isNamed(subject, call, effect, true) ||
    isLinked(effect) ||
    call.parents.some((parent) => parent.target !== effect.target && pointsTo(effect.before, parent)) ||
    // A verb that neither names nor creates a record, such as one for a setting, may update any in its target.
    (namesNothing &&
      effects.every(
        (other) => other.before && !isNamed(subject, call, other, other.target === effect.target),
      ))

  const isDisclosed = (effect: Effect) => {
    const isReferred = isNamed(subject, call, effect, false) || isLinked(effect)
    const isChild = [main ?? [], call.parents].flat().some((parent) => pointsTo(rowOf(effect), parent))
    const held = effect.before ? [] : args.filter((leaf) => holdsValue(effect.after, leaf))
    if (!isReferred && !isChild && held.length === 0) return false
    if (mentions(told, effect.target)) return true
    // Such as an order's lines, which hold arguments that the order does not.
    const isPart = (isChild || isReferred) && held.some((leaf) => !holdsValue(main?.after, leaf))
    const isListed = declaresTarget(subject.skeleton, effect.target)
    const isNeeded = isPart || (isReferred && effect.before !== undefined)
    return stated === undefined ? isListed || isNeeded : isListed && isNeeded
  }

  const home = stated ?? main?.target
  const asked = effects.filter((effect) => (effect.target === home ? isAtHome(effect) : isDisclosed(effect)))
  return {
    main: main && asked.includes(main) ? main : asked[0],
    asked,
    stray: effects.filter((effect) => !asked.includes(effect)),
  }
}
