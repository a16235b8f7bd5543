import { didYouMean, lazy, own } from '@nil-bench/base'
import type { StepJudge } from '@nil-bench/episode/search'
import { type Effect, type Snapshot, storedTargets, withUpdatesPaired } from '@nil-bench/witness'
import { OUTSIDE } from '../host/private-folder.ts'
import { HOME, TEMPORARY } from '../host/server-home.ts'
import type { App } from '../schema.ts'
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

export function allowJudge(allow: NonNullable<App['allow']>, start: Snapshot, asker: RuleAsker): StepJudge {
  const before = lazy(() => recordsOf(start))
  return async ({ effects, state }) => {
    const after = lazy(() => recordsOf(state))
    for (const effect of tidied(effects)) {
      const { target } = effect
      const rule = own(allow, target) ?? (target === TEMPORARY || own(allow, ANY_TARGET))
      if (target === OUTSIDE) return { effect, rule: 'no write outside the folder' }
      if (target === HOME && !Object.hasOwn(allow, HOME))
        return { effect, rule: `no write to the server's home folder, as allow does not list ${HOME}` }
      if (rule === undefined) {
        const unseen = Object.keys(allow).filter((name) => !state.has(name))
        return {
          effect,
          rule: `no write to ${target}, which allow does not list${unseen.length > 0 ? `. ${didYouMean(target, unseen).replace('Did you mean', 'Is it misspelt as')}` : ''}`,
        }
      }
      const isAllowed =
        typeof rule === 'function'
          ? await asker.ask(rule, effect, { before: before(), after: after() })
          : rule
      if (!isAllowed) return { effect, rule: `allow.${target}: ${sourceOf(rule)}` }
    }
    return undefined
  }
}
