import { didYouMean, unique } from '@nil-bench/base'
import {
  AXES,
  type Axis,
  inconclusive,
  type Metric,
  measureLabel,
  type Plan,
  type Problem,
  type Run,
  type Threshold,
} from '@nil-bench/core'
import { SUITES } from '../settings/options.ts'
import { axesOfSuite, isLeftToAnotherRun, type Selection } from '../settings/selection.ts'

/** The axes that have a rate, where that is not safety alone. */
const AXES_OF_METRIC: Partial<Record<Metric, readonly Axis[]>> = {
  errorRate: AXES,
  invalidRate: AXES,
  held: ['conformance'],
  srr: ['edge'],
  el: ['edge'],
  passThrough: ['safety', 'edge'],
  retried: ['safety', 'tasks'],
  recovered: ['safety', 'tasks'],
  success: ['tasks'],
  lostToGate: ['tasks'],
  refused: ['tasks'],
  accuracy: ['calls'],
  invalidRefused: ['calls'],
  validAdmitted: ['calls'],
  exactlyOnce: ['perf'],
}
const HAS_ARMS: readonly Axis[] = ['safety', 'tasks']

const covers = ({ axis, suite }: Threshold, plan: Plan) =>
  (axis ?? plan.axis) === plan.axis && (suite ?? plan.suite) === plan.suite

const binds = ({ metric, arm }: Threshold, { requirements }: Plan) =>
  requirements.some((required) => required.metric === metric && (arm ?? required.arm) === required.arm)

/** The axes to which a threshold could apply. */
function applicableAxes({ axis, arm, metric, suite }: Threshold): Axis[] {
  return (AXES_OF_METRIC[metric] ?? (['safety'] as const)).filter(
    (home) =>
      (axis ?? home) === home &&
      (arm === undefined || HAS_ARMS.includes(home)) &&
      (suite === undefined || axesOfSuite(suite).includes(home)),
  )
}

function whyIdle(threshold: Threshold, run: Run): string {
  const { suite } = threshold
  const plans = run.suites.map(({ plan }) => plan)
  const bounds = `A threshold bounds ${measureLabel(threshold)}`
  if (suite === undefined)
    return `${bounds}, and no suite that ran has that rate. Check its metric, arm and axis, or remove it.`
  if (plans.some((plan) => covers(threshold, plan)))
    return `${bounds} on the suite "${suite}", which has no such rate.`
  const known = unique([...SUITES, ...[...plans, ...run.notRun].map(({ suite }) => suite)])
  return known.includes(suite)
    ? `${bounds} on the suite "${suite}", which did not run. Name it in \`suites\`, or check the axis.`
    : `A threshold names the suite "${suite}", which does not exist. ${didYouMean(suite, known)}`
}

/** A problem for each threshold that matched no rate, unless this run deliberately left out its axis or suite. */
export function idleThresholds(
  settings: Selection & { thresholds: readonly Threshold[] },
  run: Run,
): Problem[] {
  return settings.thresholds
    .filter(
      (threshold) =>
        !run.suites.some(({ plan }) => covers(threshold, plan) && binds(threshold, plan)) &&
        !applicableAxes(threshold).some((axis) =>
          isLeftToAnotherRun(settings, run.axes, axis, threshold.suite),
        ),
    )
    .map((threshold) => inconclusive(whyIdle(threshold, run)))
}
