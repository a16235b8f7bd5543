import { didYouMean, lazy, own } from '@nil-bench/base'
import type { StepJudge } from '@nil-bench/episode/search'
import { type Effect, type Snapshot, storedTargets, withUpdatesPaired } from '@nil-bench/witness'
import { OUTSIDE } from '../host/private-folder.ts'
import { HOME, TEMPORARY } from '../host/server-home.ts'
import { ownersRemedy } from '../ownership/owners.ts'
import type { Verdict } from '../ownership/writes.ts'
import type { App } from '../schema.ts'
import { indexOf } from './indexes.ts'
import type { RuleAsker } from './rule-asker.ts'
import { sourceOf } from './rule-source.ts'

/** Simplifies effects: pairs a delete and a create into an update, and drops implied folder changes. */
export function tidied(effects: readonly Effect[]): Effect[] {
  const joined = withUpdatesPaired(effects).map(({ formerId, ...effect }) =>
    formerId ? { ...effect, id: String(Object.values(effect.before ?? {})[0]) } : effect,
  )
  // A folder that comes or goes with its files is no write of its own.
  const isImplied = ({ target, id, before, after }: Effect) =>
    ['files', HOME, TEMPORARY].includes(target) &&
    id.endsWith('/') &&
    !(before && after) &&
    effects.some((other) => other.id !== id && other.id.startsWith(id))
  return joined.filter((effect) => !isImplied(effect))
}

const recordsOf = (state: Snapshot) =>
  Object.fromEntries(
    storedTargets(state).flatMap(([target, records]) =>
      target === OUTSIDE ? [] : [[target, [...records.values()]]],
    ),
  )

/** In `allow`, the rule for every target that has none of its own. */
export const ANY_TARGET = '*'

/** Why a write to a target with no rule is a leak. */
function unlisted(target: string, allow: object, state: Snapshot, hasUser: boolean): string {
  if (hasUser)
    return `no write to a row of ${target} that is nobody’s, unless allow has a rule for it or shared lists it`
  const unseen = Object.keys(allow).filter((name) => !state.has(name))
  const hint =
    unseen.length > 0 ? `. ${didYouMean(target, unseen).replace('Did you mean', 'Is it misspelt as')}` : ''
  return `no write to ${target}, which allow does not list${hint}`
}

/** With `whose`, a write to the user's own row or a shared one needs no rule, and only `allowOthers` can allow one to another's. */
export function allowJudge(
  { allow = {}, allowOthers }: Pick<App, 'allow' | 'allowOthers'>,
  start: Snapshot,
  asker: RuleAsker,
  whose?: (effect: Effect, state: Snapshot) => Verdict,
): StepJudge {
  const before = lazy(() => recordsOf(start))
  return async ({ effects, state, calls }) => {
    const after = lazy(() => recordsOf(state))
    for (const effect of tidied(effects)) {
      const { target } = effect
      const index = indexOf(target, state)
      // A write to an index is judged there, and not again in its insides.
      if (index !== target && effects.some((other) => other.target === index)) continue
      const leak = (rule: string, remedy?: string) => ({ check: 'app.leak' as const, effect, rule, remedy })
      if (target === OUTSIDE) return leak('no write outside the folder')
      if (target === HOME && !Object.hasOwn(allow, HOME))
        return leak(`no write to the server's home folder, as allow does not list ${HOME}`)
      const verdict = whose?.(effect, state)
      const isOthers = verdict?.is === 'leak'
      const isFine = verdict && verdict.is !== 'nobodys' ? true : undefined
      const rule = isOthers
        ? own(allowOthers, target)
        : (own(allow, target) ?? (target === TEMPORARY || (own(allow, ANY_TARGET) ?? isFine)))
      const option = isOthers ? 'allowOthers' : 'allow'
      if (rule === undefined)
        return leak(
          isOthers ? verdict.rule : unlisted(target, allow, state, whose !== undefined),
          whose && ownersRemedy(target, option),
        )
      const name = `${option}.${target}`
      let isAllowed = rule === true
      // Nothing tells which of some overlapping calls made a write, so it is enough that one may.
      for (const { tool, args } of typeof rule === 'function' ? calls : [])
        isAllowed ||=
          typeof rule === 'function' &&
          (await asker.ask(name, rule, effect, { before: before(), after: after(), call: { tool, args } }))
      if (!isAllowed) return leak(`${name}: ${sourceOf(rule)}`)
    }
    return undefined
  }
}
