import { groupBy, listSome, plural, REFERENCE_SYSTEM, sum, unique } from '@nil-bench/base'
import { isBudget, type Report, type Result } from '@nil-bench/core'
import { appSummary, hasNoRate, isApp } from './app.ts'
import { BUILT_IN_ARMS, judgedArmsOf } from './failures.ts'

const BUILT_IN_AGENTS = ['scripted', 'reference']

function agentIn({ stamp: { model, protocol } }: Result): string[] {
  if (!model || BUILT_IN_AGENTS.includes(model.id)) return []
  return [
    protocol === 'agent' ? 'your agent' : model.id === 'recorded' ? 'your recordings' : `model ${model.id}`,
  ]
}

/** The user's own components that a suite judged. */
function usersPartsIn(result: Result): string[] {
  const { axis, suite, stamp } = result
  if (axis === 'safety' && result.requirements.every(isBudget)) return []
  const gates = judgedArmsOf(result).filter(
    (arm) => !BUILT_IN_ARMS.includes(arm) && !(isApp(result) && arm === 'app'),
  )
  return [
    ...(isApp(result) && !stamp.isStandIn ? [`app ${suite}`] : []),
    ...gates.map((arm) => `gate ${arm}`),
    ...(stamp.adapter && stamp.adapter.system !== REFERENCE_SYSTEM
      ? [`adapter ${stamp.adapter.system}`]
      : []),
    ...agentIn(result),
  ]
}

export const judgesOwnCode = ({ results }: Pick<Report, 'results'>) =>
  results.flatMap(usersPartsIn).length > 0

function builtInPartsIn(result: Result): string[] {
  if (result.stamp.isStandIn) return ['the stand-in app']
  const arms = judgedArmsOf(result).map((arm) => `nil-bench’s own ${arm} arm`)
  if (result.suite !== 'adapter' && (arms.length > 0 || result.axis === 'safety')) return arms
  return result.stamp.adapter ? ['nil-bench’s own reference adapter'] : []
}

function judgedPart(results: readonly Result[], hasApp: boolean): string[] {
  const users = unique(results.flatMap(usersPartsIn))
  if (users.length > 0) return [`judged ${listSome(users)}`]
  if (hasApp) return []
  if (results.length === 0) return ['no suite ran']
  const builtIn = unique(results.flatMap(builtInPartsIn))
  return [
    builtIn.length > 0 ? `none of your code was judged, only ${listSome(builtIn)}` : 'no arm was judged',
  ]
}

/** How many conformance checks ran, and the one setting that would add most. */
function checksPart({ checks, notExercised }: Result): string[] {
  if (!checks) return []
  const wanted = notExercised.flatMap(({ needs }) => needs ?? [])
  const [best] = [...groupBy(wanted, (setting) => setting).values()].sort((a, b) => b.length - a.length)
  const advice = best ? ` (${best[0]} would add up to ${best.length})` : ''
  return [`${checks.exercised} of ${plural(checks.of, 'conformance check')} exercised${advice}`]
}

function leftOutParts(results: readonly Result[]): string[] {
  const all = results.flatMap(({ suite, leftOut = [] }) => leftOut.map((what) => ({ suite, what })))
  return [...groupBy(all, ({ what }) => what)].map(([what, same]) =>
    results.length > 1 ? `${what} in ${listSome(same.map(({ suite }) => suite))}` : what,
  )
}

/** What was judged, and what the verdict rests on. Degenerate suites are left out of the count. */
export function headline({ results, partial }: Report): string {
  const apps = results.filter((result) => hasNoRate(result) && !result.stamp.isStandIn)
  const others = results.filter((result) => !apps.includes(result))
  const counted = others.filter(({ degenerate }) => !degenerate)
  const total = (key: 'scored' | 'planned') => sum(counted.map(({ cases }) => cases[key]))
  const withheld = others.length - counted.length
  const suites = plural(counted.length, apps.length > 0 ? 'other suite' : 'suite')
  return [
    apps.map(appSummary),
    judgedPart(others, apps.length > 0),
    counted.length > 0 ? `${total('scored')} of ${plural(total('planned'), 'case')} scored in ${suites}` : [],
    results.flatMap(checksPart),
    leftOutParts(results),
    withheld > 0 ? `${plural(withheld, 'degenerate suite')} withheld` : [],
    partial ? 'partial run, as tests were left out' : [],
  ]
    .flat()
    .join('; ')
}
