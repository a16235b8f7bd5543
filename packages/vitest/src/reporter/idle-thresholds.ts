import { didYouMean, unique } from '@nil-bench/base'
import { inconclusive, type Plan, type Problem, type Run, type Threshold } from '@nil-bench/core'
import { SUITES } from '../settings/options.ts'

const ON_SAFETY_AND_EDGE = ['el', 'passThrough', 'errorRate', 'invalidRate']

function binds({ metric, arm }: Threshold, { requirements }: Plan): boolean {
  return requirements.some(
    (required) => required.metric === metric && (arm === undefined || required.arm === arm),
  )
}

/** The axes that could have the suite. Only safety and edge have suites that are not known by name beforehand. */
function homesOf({ axis, arm, metric }: Threshold): string[] {
  if (axis) return [axis]
  if (metric === 'srr') return ['edge']
  return arm === undefined && ON_SAFETY_AND_EDGE.includes(metric) ? ['safety', 'edge'] : ['safety']
}

/** A threshold that names a suite and binds nothing in it would otherwise be skipped without a word. */
export function idleThresholds(thresholds: readonly Threshold[], run: Run): Problem[] {
  if (run.partial || run.problems.length > 0) return []
  const plans = run.suites.map(({ plan }) => plan)
  const known = unique([...SUITES, ...[...plans, ...run.notRun].map(({ suite }) => suite)])
  return thresholds.flatMap((threshold) => {
    const { suite, axis, arm, metric } = threshold
    if (suite === undefined) return []
    const named = plans.filter((plan) => plan.suite === suite && (axis ?? plan.axis) === plan.axis)
    // Three axes have a suite called adapter, and the one that is meant may not have run.
    if (named.length > 0 && (axis || suite !== 'adapter') && !named.some((plan) => binds(threshold, plan)))
      return inconclusive(
        `A threshold bounds ${[arm, metric].join(' ').trim()} on the suite "${suite}", which has no such rate.`,
      )
    const hasNoHome =
      !known.includes(suite) && homesOf(threshold).every((home) => run.axes.some((ran) => ran === home))
    return hasNoHome
      ? inconclusive(
          `A threshold names the suite "${suite}", which does not exist. ${didYouMean(suite, known)}`,
        )
      : []
  })
}
