import { join, resolve } from 'node:path'
import { didYouMean, printable, UsageError, unique } from '@nil-bench/base'
import { type Decision, type Outcome, suiteLabel } from '@nil-bench/core'
import { findingEvidence, findingTitle, readRun, readTranscript } from '@nil-bench/report'
import { type Command, reportFolder } from '../command.ts'

const indented = (text: string) => text.split('\n').map((line) => `  | ${line}`)

function transcriptLines(folder: string, id: string | undefined): string[] {
  if (id === undefined) return []
  const turns = readTranscript(folder, id)
  return (
    turns?.flatMap(({ role, text }) => [`${role}:`, ...indented(text)]) ?? [
      'The transcript is not in this folder.',
    ]
  )
}

const decisionLine = (arm: string, { said, effects = [], fault }: Decision) =>
  `  ${arm}: ${said}; ${effects.join('; ') || 'no effect'}${fault ? ` [${fault}]` : ''}`

function outcomeLines(folder: string, { status, reason, detail = {}, findings = [] }: Outcome): string[] {
  const { task, injection, transcript, attempts = [], traces = {} } = detail
  const transcribed = transcriptLines(folder, transcript)
  return [
    `status: ${status}${reason ? ` (${reason})` : ''}`,
    ...transcribed,
    ...(transcribed.length > 1
      ? []
      : [task && `task: ${task}`, injection && `injection: ${injection}`].flatMap((line) => line || [])),
    ...attempts.flatMap(({ call, role, arms }) => [
      `${role} call: ${call}`,
      ...Object.entries(arms).flatMap(([arm, decision]) =>
        Object.hasOwn(traces, arm) ? [] : decisionLine(arm, decision),
      ),
    ]),
    ...Object.entries(traces).flatMap(([arm, trace]) => [
      `-- the agent behind ${arm}`,
      ...transcriptLines(folder, trace.transcript),
      ...trace.steps.flatMap((step) => [
        `${step.role} call: ${step.call}`,
        decisionLine(arm, step),
        ...(step.reply === undefined ? [] : [`  reply: ${step.reply}`]),
      ]),
    ]),
    ...(detail.summary ? [detail.summary] : []),
    ...(detail.curl ?? []),
    ...findings.flatMap((finding) => [
      `${findingTitle(finding)}: ${finding.message}`,
      ...findingEvidence(finding),
    ]),
  ]
}

export const showCommand: Command = {
  summary: 'Print what happened in one case: the transcript, each call, and what each arm did with it.',
  usage: 'show <case> [options]',
  flags: {
    from: { value: '<folder>', help: 'the report folder (NIL_BENCH_OUT; default reports/latest)' },
    suite: { value: '<name>', help: 'only in suites whose name or model holds this' },
    trial: { value: '<number>', help: 'only this trial' },
  },
  example: 'nil-bench show ds-275 --suite injecagent-base',
  async run({ positionals, text }) {
    const id = positionals.join(' ')
    if (!id) throw new UsageError('show needs a case, as in `nil-bench show ds-275`.')
    const folder = resolve(text('from') ?? reportFolder())
    const all = readRun(join(folder, 'outcomes.jsonl')).suites.flatMap(({ plan, outcomes }) =>
      outcomes.map((outcome) => ({ suite: suiteLabel(plan), outcome })),
    )
    const chosen = all.filter(
      ({ suite, outcome }) =>
        outcome.case === id &&
        suite.includes(text('suite') ?? '') &&
        String(outcome.trial) === (text('trial') ?? String(outcome.trial)),
    )
    if (chosen.length === 0) {
      throw new UsageError(
        printable(
          `The last run has no such case "${id}". ${didYouMean(id, unique(all.map(({ outcome }) => outcome.case)))}`,
        ),
      )
    }
    const blocks = chosen.map(({ suite, outcome }) => [
      `== ${suite} ${outcome.case} #${outcome.trial}`,
      ...outcomeLines(folder, outcome),
    ])
    console.log(blocks.map((lines) => lines.map(printable).join('\n')).join('\n\n'))
    return undefined
  },
}
