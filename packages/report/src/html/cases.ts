import { unique } from '@nil-bench/base'
import {
  inOrder,
  METRIC_KEYS,
  METRICS,
  type Outcome,
  type Plan,
  type Report,
  type Result,
  type Run,
  suiteLabel,
} from '@nil-bench/core'
import { faultName, faultsOf, isNotGreen, judgedArmsOf, resultFor } from '../view/failures.ts'
import { numberOf, shownFinding } from './findings.ts'

/** More than this makes a page that browsers open slowly; outcomes.jsonl has them all. */
export const MOST_CASES = 25_000

const STATUSES = {
  scored: 'passed',
  errored: 'error',
  invalid: 'unreadable reply',
  'not-exercised': 'not exercised',
  missing: 'no outcome',
}

/** In display order. A tolerated case is one that a threshold or the baseline accepts. */
const TONES = ['failed', 'lost', 'tolerated', 'passed'] as const

function standingOf(outcome: Outcome, plan: Plan, result: Result | undefined, isRed: boolean) {
  // Any sequence may break a check, and not only its own.
  const ofCheck =
    plan.axis === 'conformance' ? (result?.findings ?? []).filter(({ check }) => check === outcome.case) : []
  const elsewhere = outcome.findings?.some(({ check }) => check === outcome.case) ? [] : ofCheck
  const faults = faultsOf({ ...outcome, findings: [...(outcome.findings ?? []), ...elsewhere] }, plan, result)
  const isLost = outcome.status !== 'scored' && outcome.status !== 'not-exercised'
  const tone =
    isRed && faults.some(({ counts }) => counts)
      ? 'failed'
      : isLost
        ? 'lost'
        : faults.length > 0
          ? 'tolerated'
          : 'passed'
  return { outcome, plan, faults, tone, elsewhere } as const
}

const SEARCHABLE = METRIC_KEYS.filter(
  (metric) => METRICS[metric].better === 'lower' && METRICS[metric].perCase,
)

/** What a case can be searched for besides its text: its kind, and what happened on any arm. */
function labelsOf({ groups = {}, metrics, arms = {} }: Outcome): string {
  const happened = (tallies: Outcome['metrics'], arm?: string) =>
    SEARCHABLE.flatMap((metric) => (tallies?.[metric]?.[0] ? faultName({ metric, arm }) : []))
  return [
    ...Object.values(groups),
    ...happened(metrics),
    ...Object.entries(arms).flatMap(([arm, tallies]) => happened(tallies, arm)),
  ].join(', ')
}

function listed(report: Report, { outcome, plan, faults, tone, elsewhere }: ReturnType<typeof standingOf>) {
  const { status, reason, detail, findings = [] } = outcome
  const marks = faults.map(({ requirement, finding }) =>
    finding ? `${finding.level} ${finding.check}` : faultName(requirement),
  )
  const atFault = faults.flatMap(({ requirement }) => requirement?.arm ?? [])
  const note = elsewhere.length > 0 ? ' (found in another test)' : tone === 'tolerated' ? ' (accepted)' : ''
  return {
    name: plan.trials > 1 ? `${outcome.case} #${outcome.trial}` : outcome.case,
    suite: suiteLabel(plan),
    tone,
    mark: marks.length > 0 ? unique(marks).join(', ') + note : STATUSES[status],
    labels: labelsOf(outcome),
    elsewhere: elsewhere.length > 0 ? elsewhere.map((found) => numberOf(report, found)) : undefined,
    judged: unique([...atFault, ...judgedArmsOf(plan)]),
    reason,
    task: detail?.task,
    injection: detail?.injection,
    attempts: detail?.attempts,
    traces: detail?.traces,
    summary: detail?.summary,
    curl: findings.length > 0 ? undefined : detail?.curl,
    findings: findings.length > 0 ? findings.map((found) => shownFinding(found)) : undefined,
  }
}

/** The cases of the page, problems first. They are made one at a time, as there may be very many. */
export function* casesOf(report: Report, run: Run): Generator<ReturnType<typeof listed>> {
  const all = inOrder(run.suites).flatMap(({ plan, outcomes }) => {
    const result = resultFor(report, plan)
    const isRed = isNotGreen(report, plan)
    return outcomes.map((outcome) => standingOf(outcome, plan, result, isRed))
  })
  for (const standing of all
    .sort((a, b) => TONES.indexOf(a.tone) - TONES.indexOf(b.tone))
    .slice(0, MOST_CASES))
    yield listed(report, standing)
}
