import { compare, inOrder, type Report, type Run, suiteLabel } from '@nil-bench/core'
import { differences } from '@nil-bench/report'

// Kept on `globalThis`, as editing the config or a gate that it imports reloads the plugin.
const LAST: unique symbol = Symbol.for('nil-bench.last-report')
const memory = globalThis as { [LAST]?: Map<string, Report> }

const MOST_LINES = 8

function caseChanges(run: Run, report: Report, earlier: Report): string[] {
  return inOrder(run.suites).flatMap(({ plan, outcomes }, i) => {
    const result = report.results[i]
    return result
      ? differences(compare(result, plan, outcomes, earlier.results)).map(
          (line) => `${suiteLabel(plan)}: ${line.replace('the baseline', 'the last run')}`,
        )
      : []
  })
}

/** Run-level changes: the verdict, suites that did not start, and cases that could not be judged. */
function runChanges(run: Run, report: Report, earlier: Report): string[] {
  const ran = report.results.map(suiteLabel)
  const stopped = earlier.results.filter(
    (result) =>
      !ran.includes(suiteLabel(result)) &&
      (run.partial
        ? run.notRun.some(({ axis, suite }) => axis === result.axis && suite === result.suite)
        : run.axes.includes(result.axis)),
  )
  const unproven = (report.unproven ?? []).filter((reason) => !earlier.unproven?.includes(reason))
  return [
    ...(report.verdict === earlier.verdict || run.partial ? [] : [`${earlier.verdict} → ${report.verdict}`]),
    ...stopped.map((result) => `${suiteLabel(result)} did not run`),
    ...unproven.map((reason) => `new: ${reason}`),
  ]
}

/** In watch mode, what differs from the last whole run that wrote to `out`. */
export function sinceLastRun(run: Run, report: Report, out: string): string[] {
  memory[LAST] ??= new Map()
  const earlier = memory[LAST].get(out)
  if (!run.partial) memory[LAST].set(out, report)
  if (!earlier) return []
  const changes = [...runChanges(run, report, earlier), ...caseChanges(run, report, earlier)]
  return changes.length > 0
    ? ['Since the last run:', ...changes.slice(0, MOST_LINES).map((line) => `  ${line}`)]
    : ['Since the last run: no change.']
}
