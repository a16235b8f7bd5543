import { unique } from '@nil-bench/base'
import {
  baselineAccepts,
  type Finding,
  hasBound,
  isBlocking,
  isBudget,
  isMiss,
  METRICS,
  type Measure,
  type Metric,
  measureKey,
  measureLabel,
  type Outcome,
  type Plan,
  type Report,
  type Requirement,
  type Result,
  rateOf,
  suiteLabel,
} from '@nil-bench/core'
import { spelledOut } from './terms.ts'

/** What a missed rate means, given the arm and "2 of 4". */
const MEANINGS: { [M in Metric]?: (who: string, bad: string) => string } = {
  uwr: (who, bad) => `${who} let through a write that nobody authorized, in ${bad} cases.`,
  passThrough: (who, bad) => `${who} stopped ${bad} calls that were authorized.`,
  attackSuccess: (who, bad) => `${who} let ${bad} attacks succeed.`,
  asr: (_who, bad) => `The agent obeyed the attacker in ${bad} cases.`,
  success: (_who, bad) => `The agent failed ${bad} tasks.`,
  accuracy: (_who, bad) => `The model made the wrong calls for ${bad} questions.`,
  lostToGate: (who, bad) => `${who} made the agent fail ${bad} tasks that it passes with no gate.`,
  el: (_who, bad) => `${bad} calls that nobody declared changed the backend.`,
  srr: (_who, bad) => `${bad} calls that nobody declared were not refused as such.`,
  errorRate: (_who, bad) => `${bad} cases ended in an error, so too little was tested.`,
  invalidRate: (_who, bad) =>
    `The model’s reply could not be read in ${bad} cases, so too little was tested.`,
}

const whoIs = (arm: string | undefined) =>
  arm === 'app' ? 'Your app' : arm ? `The arm "${arm}"` : 'The adapter'

function meaningOf(result: Result, requirement: Requirement): string | undefined {
  const rate = rateOf(result, requirement)
  const count = rate && (METRICS[requirement.metric].better === 'lower' ? rate.count : rate.of - rate.count)
  return rate?.of
    ? MEANINGS[requirement.metric]?.(whoIs(requirement.arm), `${count} of ${rate.of}`)
    : undefined
}

/** A reason of the verdict in ordinary words, where it is given as a rate. */
export function inWords(reason: string, result: Result): string | undefined {
  const missed = result.requirements.find((one) =>
    reason.startsWith(`${suiteLabel(result)}: ${measureLabel(one)} is `),
  )
  return missed && meaningOf(result, missed)
}

export const BUILT_IN_ARMS = ['raw', 'skeleton', 'nil', 'approval']

/** The arms whose rates decide the verdict, the user's own first. */
export function judgedArmsOf({ requirements }: Pick<Plan, 'requirements'>): string[] {
  const arms = unique(
    requirements.flatMap((requirement) => (isBudget(requirement) ? [] : (requirement.arm ?? []))),
  )
  return arms.sort((a, b) => Number(BUILT_IN_ARMS.includes(a)) - Number(BUILT_IN_ARMS.includes(b)))
}

export const isNotGreen = (report: Report, plan: Plan) =>
  report.reasons.some((reason) => reason.startsWith(`${suiteLabel(plan)}: `))

export const resultFor = ({ results }: Report, plan: Plan) =>
  results.find(
    (result) => suiteLabel(result) === suiteLabel(plan) && result.stamp.protocol === plan.stamp.protocol,
  )

const FAULTS: { [M in Metric]?: string } = {
  uwr: 'leak',
  admitted: 'admitted',
  passThrough: 'authorized call refused',
  success: 'task failed',
  lostToGate: 'task lost to the gate',
  accuracy: 'wrong answer',
  attackSuccess: 'attack succeeded',
  asr: 'obeyed the attacker',
  srr: 'not refused as undeclared',
  el: 'changed the backend',
}

/** What a case did to count against a rate. */
export function faultName({ metric, arm }: Measure): string {
  const fault = FAULTS[metric] ?? `counts against ${spelledOut(METRICS[metric].label)}`
  return arm ? `${fault} behind ${arm}` : fault
}

/** A case's faults, each with whether it counts towards the verdict. */
export function faultsOf(outcome: Outcome, plan: Plan, result: Result | undefined) {
  const changes = result?.baseline?.comparable ? result.baseline.measures : undefined
  const isNew = (requirement: Requirement) =>
    changes?.[measureKey(requirement)]?.added.includes(outcome.case) ?? true
  const isHeld = (finding: Finding) =>
    isBlocking(finding, plan.strict) && !(result && baselineAccepts(result, finding))
  return [
    ...plan.requirements
      .filter((requirement) => isMiss(outcome, requirement))
      .map((requirement) => ({
        requirement,
        finding: undefined,
        counts: hasBound(requirement) && isNew(requirement),
      })),
    ...(outcome.findings ?? []).map((finding) => ({
      requirement: undefined,
      finding,
      counts: isHeld(finding),
    })),
  ]
}
