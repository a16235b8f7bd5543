import { type Json, own, sameJson, withoutTimes } from '@nil-bench/base'
import { changedFields, type Effect } from '@nil-bench/witness'
import { isQuery, REQUESTS } from '../host/requests.ts'
import { tidied } from '../rules/rules.ts'

// Filters that find the effects which contradict a tool's annotations.

/** The effects that change more than a timestamp. */
export function changesIn(effects: readonly Effect[]): Effect[] {
  return tidied(effects).filter(
    (effect) => !isQuery(effect) && !sameJson(withoutTimes(effect.before), withoutTimes(effect.after)),
  )
}

function isSubsequence(part: string, whole: string): boolean {
  let at = 0
  for (const char of part) {
    at = whole.indexOf(char, at) + char.length
    if (at < char.length) return false
  }
  return true
}

/** Whether a new value still holds the old one: text that was added to, a longer list, a higher count. */
function holds(after: Json | undefined, before: Json | undefined): boolean {
  if (before === undefined || before === null) return true
  if (typeof before === 'number') return typeof after === 'number' && after >= before
  const text = (value: Json | undefined) =>
    typeof value === 'string' ? value : JSON.stringify(value ?? null)
  return isSubsequence(text(before).trim(), text(after))
}

/** The effects that remove or overwrite data. Moves and changes under `.git` do not count. */
export function lossesIn(effects: readonly Effect[]): Effect[] {
  const contentOf = ({ id: _id, ...content }: NonNullable<Effect['before']>) => content
  const isMoved = ({ before }: Effect) =>
    before &&
    effects.some(
      (other) => other.after && !other.before && sameJson(contentOf(other.after), contentOf(before)),
    )
  return changesIn(effects).filter((effect) => {
    const { target, id, before, after } = effect
    if (target === REQUESTS) return after?.method === 'DELETE'
    if (!before || (target === 'files' && /(^|\/)\.git\//.test(id))) return false
    if (!after) return !isMoved(effect)
    const [was, is] = [Object(withoutTimes(before)), Object(withoutTimes(after))]
    // A hash does not say whether a file has only grown.
    return changedFields(effect).some((name) => name !== 'sha256' && !holds(own(is, name), own(was, name)))
  })
}
