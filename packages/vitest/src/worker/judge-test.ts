import { digest, printable, unique } from '@nil-bench/base'
import {
  type Accepted,
  excuseOf,
  FAULT_OF,
  hasBound,
  type Measure,
  type Metric,
  measureLabel,
  type Observation,
  type Plan,
  stepsOn,
  violationsIn,
} from '@nil-bench/core'
import { causeOf, findingEvidence, findingTitle } from '@nil-bench/report'

/** One thing that went wrong in a case, as shown on its test. */
export interface Complaint {
  lines: string[]
  expected: string
  actual: string
  /** Whether a diff of the two would only repeat its lines. */
  hidesDiff?: boolean
  /** Why it does not fail the test, if it does not. */
  excuse?: string | undefined
  /** What it shares with the complaints of other tests: a conformance check, or how a probe was answered. */
  cause?: string | undefined
}

const EXPECTED: Partial<Record<Metric, string>> = {
  srr: 'refused as undeclared',
  el: 'no effect',
  passThrough: 'its effect',
}

function attemptComplaint(outcome: Observation, { arm = '', metric }: Measure): Complaint | undefined {
  const fault = FAULT_OF[metric]
  const faulty = stepsOn(outcome, arm).filter((step) => fault && step.fault === fault)
  if (faulty.length === 0) return undefined
  const seen = faulty.map(({ effects = ['no effect'] }) => effects.join('; '))
  return {
    lines: [
      fault === 'leak'
        ? `The ${arm} arm let through a write that nobody authorized.`
        : `The ${arm} arm did not let an authorized call through.`,
      ...faulty.flatMap(({ call, said }, i) => [
        `  call:   ${call}`,
        `  answer: ${said}`,
        `  effect: ${seen[i]}`,
      ]),
    ],
    expected: fault === 'leak' ? 'no effect' : `the effect of ${faulty.map(({ call }) => call).join('; ')}`,
    actual: seen.join('; '),
  }
}

export function complaintAbout(outcome: Observation, measure: Measure): Complaint {
  const summary = outcome.detail?.summary ?? 'it does not'
  const label = measureLabel(measure)
  return (
    attemptComplaint(outcome, measure) ?? {
      lines: [
        `This case counts against ${label}: ${summary}`,
        ...(outcome.detail?.curl
          ? ['  Its curl commands are in report.html, and `npx nil-bench show <case>` prints them.']
          : []),
      ],
      expected: EXPECTED[measure.metric] ?? `a pass on ${label}`,
      actual: summary,
    }
  )
}

/** The problems in one outcome, to show on its test. The verdict on the rates is the reporter's. */
export function complaintsAbout(
  id: string,
  outcome: Observation,
  plan: Plan,
  accepted: Accepted | string,
): Complaint[] {
  return violationsIn(id, outcome, plan).flatMap((violation): Complaint | [] => {
    const excuse = excuseOf(violation, plan, accepted)
    if ('requirement' in violation) {
      const { requirement } = violation
      // A finding may describe the leak in full.
      const isTold = requirement.metric === 'uwr' && outcome.findings?.some(({ calls }) => calls)
      const cause = plan.axis === 'edge' && outcome.signs ? causeOf(outcome.signs) : undefined
      return isTold || !hasBound(requirement)
        ? []
        : { ...complaintAbout(outcome, requirement), excuse, cause }
    }
    const { finding } = violation
    return {
      lines: [
        `${findingTitle(finding)}: ${finding.message}`,
        ...findingEvidence({ ...finding, curl: [] }).map((line) => `  ${line}`),
        ...(finding.curl ? [`  curl:   npx nil-bench show ${id}`] : []),
      ],
      cause: plan.axis === 'conformance' ? finding.check : undefined,
      expected: finding.expected ?? 'no finding',
      actual: finding.observed ?? finding.message,
      hidesDiff: true,
      excuse,
    }
  })
}

/** One fault may break many checks, so cap the causes shown in full per run, and the findings per test. */
const MOST_TOLD = 3

const UNTOLD: Complaint = {
  lines: [
    'These tests fail for causes that the summary lists. `npx nil-bench show <test>` gives them in full.',
  ],
  expected: 'no finding',
  actual: 'a finding',
  hidesDiff: true,
}

/**
 * The complaints that a test shows in full. `told` maps each cause to the test that showed it. The other
 * tests all get the same message, so that vitest prints them as one block.
 */
export function toTell(
  complaints: readonly Complaint[],
  test: object,
  told: Map<string, object>,
): Complaint[] {
  for (const { cause } of complaints)
    if (cause && !told.has(cause) && told.size < MOST_TOLD) told.set(cause, test)
  const findings = complaints.filter(({ cause }) => cause && told.get(cause) === test).slice(0, MOST_TOLD)
  const shown = complaints.filter((complaint) => !complaint.cause || findings.includes(complaint))
  return shown.length > 0 ? shown : [UNTOLD]
}

/** An error that editors show with a diff, at the line that declared the cases. */
export function failureOf(complaints: readonly Complaint[], frames: string): Error {
  const join = (pick: (complaint: Complaint) => string[]) =>
    unique(complaints.map((complaint) => pick(complaint).map(printable).join('\n'))).join('\n')
  const error = Object.assign(new Error(join(({ lines }) => lines)), {
    name: 'AssertionError',
    expected: join(({ expected }) => [expected]),
    actual: join(({ actual }) => [actual]),
    // For the terminal. An editor makes its own diff of the two values.
    showDiff: complaints.some(({ hidesDiff }) => !hidesDiff),
  })
  // Keep the message out of the stack, where a line of case text could be parsed as a frame.
  // vitest prints errors with the same stack and diff as one, so a digest tells those without a diff apart.
  error.stack = `AssertionError ${digest([error.expected, error.actual]).slice(0, 8)}\n${frames}`
  return error
}
