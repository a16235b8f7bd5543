import { compareText, groupBy, listSome, plural } from '@nil-bench/base'
import { counterpart } from './accepted.ts'
import { compare, removedArms, vanished } from './baseline.ts'
import type { Outcome } from './outcome.ts'
import { AXES, suiteLabel } from './plan.ts'
import type { Report } from './report.ts'
import { resultOf } from './result.ts'
import { type Problem, type Run, SCHEMA, type SuiteRun } from './run.ts'
import { fail, inconclusive, judge, verdictOf } from './verdict.ts'

/** Sorts suites and outcomes, so that the report does not depend on scheduling or sharding. */
export function inOrder(suites: readonly SuiteRun[]): SuiteRun[] {
  return suites
    .map((suite) => ({
      ...suite,
      outcomes: suite.outcomes.toSorted((a, b) => compareText(a.case, b.case) || a.trial - b.trial),
    }))
    .sort(
      (a, b) =>
        AXES.indexOf(a.plan.axis) - AXES.indexOf(b.plan.axis) ||
        compareText(suiteLabel(a.plan), suiteLabel(b.plan)),
    )
}

const didNotRun = (what: string) =>
  fail(
    `${what} is in the baseline and did not run. Bring it back, or accept that with \`nil-bench baseline\`.`,
  )

/** Keeps one outcome for each case and trial, and says how they differ from the plan. */
function checkAgainstPlan({ expected, outcomes }: SuiteRun): { distinct: Outcome[]; problems: Problem[] } {
  const groups = [...groupBy(outcomes, (outcome) => `${outcome.trial} ${outcome.case}`).values()]
  const distinct = groups.map(([first]) => first)
  const repeated = groups.filter((group) => group.length > 1).map(([first]) => first.case)
  const missing = distinct.filter(({ status }) => status === 'missing')
  const problems: Problem[] = []
  if (repeated.length > 0) {
    problems.push(
      inconclusive(`${plural(repeated.length, 'outcome')} came more than once: ${listSome(repeated)}`),
    )
  }
  if (missing.length > 0) {
    const names = listSome(missing.map((outcome) => outcome.case))
    problems.push(
      inconclusive(`no outcome for ${plural(missing.length, 'case')} (${names}): ${missing[0]?.reason}`),
    )
  }
  if (distinct.length !== expected) {
    problems.push(inconclusive(`${expected} outcomes were planned, and ${distinct.length} arrived.`))
  }
  return { distinct, problems }
}

/** The report of a run: a pure function of its outcomes. */
export function buildReport(run: Run): Report {
  const problems = [...run.problems]
  const results = inOrder(run.suites).map((suite) => {
    const { distinct, problems: gaps } = checkAgainstPlan(suite)
    const result = resultOf({ ...suite, outcomes: distinct })
    if (run.baseline) result.baseline = compare(result, suite.plan, distinct, run.baseline)
    const accepted = run.baseline && counterpart(suite.plan, run.baseline)
    const removed = removedArms(suite.plan, run.baseline ?? []).map((arm) => didNotRun(`the arm "${arm}"`))
    for (const problem of [...gaps, ...judge(result, suite.plan, distinct, accepted), ...removed]) {
      problems.push({ ...problem, reason: `${suiteLabel(result)}: ${problem.reason}` })
    }
    return result
  })
  // Do not report a suite as missing if it failed to start: that already fails the run.
  const gone =
    run.partial || verdictOf(run.problems) === 'fail'
      ? []
      : vanished(
          run.suites.map(({ plan }) => plan),
          run.axes,
          run.baseline ?? [],
        )
  problems.push(...gone.map(didNotRun))
  if (problems.length === 0 && results.every(({ cases }) => cases.scored === 0)) {
    problems.push(inconclusive('No case was scored.'))
  }
  const unproven = problems
    .filter((problem) => problem.verdict === 'inconclusive' || run.problems.includes(problem))
    .map(({ reason }) => reason)
  return {
    schema: SCHEMA,
    verdict: verdictOf(problems),
    reasons: problems.toSorted((a, b) => compareText(a.verdict, b.verdict)).map(({ reason }) => reason),
    ...(unproven.length > 0 && { unproven }),
    partial: run.partial,
    time: run.time,
    results,
    notRun: run.notRun,
  }
}
