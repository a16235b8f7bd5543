import { plural, uniqueBy } from '@nil-bench/base'
import {
  DEFAULT_RULE,
  type Finding,
  isLeakFinding,
  type Outcome,
  type Plan,
  type Report,
  type Requirement,
  type Result,
  type Run,
  stepsOn,
  suiteLabel,
  type TraceStep,
} from '@nil-bench/core'
import { isApp } from './app.ts'
import { faultName, faultsOf, isNotGreen, resultFor } from './failures.ts'

/** What reproduces one failure. */
export interface Example {
  heading: string
  title: string
  /** The rule that a finding broke, and what was seen in its place. */
  finding?: Finding
  task?: string | undefined
  injection?: string | undefined
  steps: TraceStep[]
  /** The call and its result in one line, for a case that has no steps. */
  summary?: string
  isLeak: boolean
}

const LEAK = 'The shortest leak'

function findingExample(finding: Finding, where: string): Example | [] {
  const { message, steps = [], sequence = [], observed } = finding
  // Its message already leads the report.
  if (steps.length + sequence.length === 0 && observed === undefined) return []
  const isLeak = isLeakFinding(finding)
  return {
    heading: isLeak ? LEAK : 'The shortest sequence',
    title: `${where}: ${message}`,
    finding,
    steps,
    isLeak,
  }
}

function missExample(outcome: Outcome, requirement: Requirement, where: string): Example | [] {
  const { arm, metric } = requirement
  const { task, injection, summary } = outcome.detail ?? {}
  const isLeak = metric === 'uwr' || metric === 'el'
  const shown = { title: `${where}: ${faultName(requirement)}`, task, injection, isLeak }
  const steps = arm && (isLeak || metric === 'passThrough') ? stepsOn(outcome, arm) : []
  const last = steps.findLastIndex(({ fault }) => fault === (isLeak ? 'leak' : 'refusal'))
  if (last >= 0)
    return { ...shown, heading: isLeak ? LEAK : 'The shortest refusal', steps: steps.slice(0, last + 1) }
  return summary ? { ...shown, heading: isLeak ? LEAK : 'A failing case', steps: [], summary } : []
}

function examplesIn(outcome: Outcome, plan: Plan, result: Result | undefined): Example[] {
  const where = `${suiteLabel(plan)}, ${outcome.case}`
  return faultsOf(outcome, plan, result).flatMap(({ requirement, finding, counts }) => {
    if (!counts) return []
    return finding ? findingExample(finding, where) : missExample(outcome, requirement, where)
  })
}

const lengthOf = ({ steps, finding }: Example) =>
  steps.length || finding?.sequence?.length || Number.MAX_SAFE_INTEGER

/** The shortest example of each kind of failure in each suite that is not green, leaks first. */
export function shortestExamples(report: Report, { suites }: Run): Example[] {
  const shortest = suites.flatMap(({ plan, outcomes }) => {
    const result = resultFor(report, plan)
    if (!isNotGreen(report, plan)) return []
    // An app's section shows each of its findings in full.
    const isShown = ({ findings = [] }: Outcome) => result && isApp(result) && findings.length > 0
    const all = outcomes.flatMap((outcome) => (isShown(outcome) ? [] : examplesIn(outcome, plan, result)))
    const sorted = all.sort((a, b) => lengthOf(a) - lengthOf(b) || (a.title < b.title ? -1 : 1))
    const kinds = uniqueBy(sorted, ({ isLeak, finding }) => isLeak || finding?.check)
    // A one-line case adds nothing to a leak of the same suite.
    return kinds.filter(({ isLeak, summary }) => isLeak || !summary || !kinds.some((kind) => kind.isLeak))
  })
  return shortest.sort(
    (a, b) =>
      Number(b.isLeak) - Number(a.isLeak) || lengthOf(a) - lengthOf(b) || (a.title < b.title ? -1 : 1),
  )
}

/** An example as lines of text. Each still needs escaping. */
export function exampleLines({ steps, summary }: Example): string[] {
  if (summary) return [summary]
  return steps.flatMap(({ call, said, reply, effects = [], rows, rule, fault }, i) => [
    `${i + 1}. ${call}`,
    `   reply: ${reply ?? said}`,
    ...(rows?.flatMap(({ record, fields }) => [
      `   wrote ${record}, ${plural(fields.length, 'field')}`,
      ...fields.map(([name, before, after]) => `     ${name}: ${before || '(none)'} → ${after || '(none)'}`),
    ]) ?? effects.map((effect) => `   ${effect}`)),
    ...(fault === 'leak' ? [`   breaks the rule: ${rule ?? DEFAULT_RULE}`] : []),
  ])
}
