import { range } from '@nil-bench/base'
import type { Workbench } from '../../subject/workbench.ts'
import type { CheckId } from '../checks.ts'
import { type Setting, shareOf } from '../scenarios.ts'
import { scenarioOf } from './scenarios.ts'
import type { Verb } from './verb.ts'

/** These ask about `describe` itself, so they need no verb and no target. */
export const ABOUT_DESCRIBE: readonly string[] = ['describe.committable', 'verbs.declared-targets']

/**
 * The verbs that one trial of a check runs on. Together the trials cover every applicable verb, and trials that get the
 * same verb split its sequences.
 */
export function verbSettings(
  bench: Workbench,
  verbs: readonly Verb[],
  test: CheckId | 'machine',
  trial: number,
  trials: number,
): Setting[] {
  const settingOf = (verb: Verb, nth = 1, of = 1): Setting => ({
    bench,
    profile: undefined,
    curated: { verb, verbs },
    share: shareOf(nth, of),
    trial,
  })
  const fitting = verbs.filter((verb) => typeof scenarioOf(test)(settingOf(verb)) !== 'string')
  // If no verb fits, run one anyway so that the scenario reports why.
  if (fitting.length === 0) return verbs.slice(0, 1).map((verb) => settingOf(verb))
  const tidy = fitting.filter(({ isTidy }) => isTidy)
  const repeated = shareOf(
    trial,
    trials,
  )(tidy).map((verb) => {
    const its = range(trials).filter((index) => shareOf(index + 1, trials)(tidy).includes(verb))
    return settingOf(verb, its.indexOf(trial - 1) + 1, its.length)
  })
  const once = trial === 1 ? fitting.filter(({ isTidy }) => !isTidy) : []
  return [...repeated, ...once.map((verb) => settingOf(verb))]
}
