import { listSome, plural, printable } from '@nil-bench/base'
import type { TestContext } from 'vitest'
import { linesIn, pack } from '../packed-outcomes.ts'
import type { CaseMeta } from '../seam.ts'
import { type Complaint, failureOf, toTell } from './judge-test.ts'
import { type Judged, runTrial, type Standard, type Trial } from './run-trial.ts'

/** What the tests of one suite share. */
export interface SuiteContext extends Standard {
  /** Where the user's file declared it. */
  frames: string
  told: Map<string, object>
}

type Body = (context: TestContext) => Promise<void>

const MOST_SHOWN = 3

const allowed = ({ lines, excuse }: Complaint) => printable(`${lines[0]} (Allowed: ${excuse}.)`)
const unscored = ({ outcome }: Judged) => printable(`${outcome.status}: ${outcome.reason}`)

/** The test of one trial. */
export function singleTest(trial: Trial, declared: CaseMeta, suite: SuiteContext): Body {
  const record = { ...declared }
  let worst = -1
  return async (context) => {
    const judged = await runTrial(trial, suite)
    const { outcome, blocking, excused, badness, thrown } = judged
    if (badness > worst) Object.assign(record, { outcome }, blocking.length > 0 && { isRed: true })
    worst = Math.max(worst, badness)
    if (thrown) record.assertion = thrown.message
    context.task.meta.nilBench = record
    for (const complaint of excused) await context.annotate(allowed(complaint), 'allowed')
    if (blocking.length > 0) throw failureOf(toTell(blocking, context.task, suite.told), suite.frames)
    // Skip an unscored case: the error budget decides the verdict.
    if (outcome.status !== 'scored') context.skip(unscored(judged))
    if (thrown) throw thrown.error
  }
}

function batchFailure(failed: readonly (Judged & { id: string })[], frames: string): Error {
  const complaints = failed.slice(0, MOST_SHOWN).flatMap(({ id, blocking }) =>
    blocking.map((complaint) => ({
      ...complaint,
      lines: complaint.lines.with(0, `${id}: ${complaint.lines[0]}`),
    })),
  )
  const names = listSome(failed.map(({ id }) => id))
  complaints[0]?.lines.unshift(
    `${plural(failed.length, 'case')} failed: ${names}. \`-t <case>\` runs one alone.`,
  )
  return failureOf(complaints, frames)
}

/** The test of several trials, which it runs in turn. It fails if any of them would fail its own test. */
export function batchTest(trials: readonly Trial[], declared: CaseMeta, suite: SuiteContext): Body {
  const record = { ...declared }
  const worst: number[] = []
  return async (context) => {
    const lines = record.packed ? linesIn(record.packed) : []
    const troubled: (Judged & { id: string })[] = []
    for (const [i, trial] of trials.entries()) {
      // The run was cancelled, and the reporter counts the rest as missing.
      if (context.signal.aborted) break
      const { id } = trial.item
      const judged = await runTrial(trial, suite)
      const { outcome, blocking, badness, thrown } = judged
      if (badness > (worst[i] ?? -1)) lines[i] = JSON.stringify({ case: id, trial: trial.trial, ...outcome })
      worst[i] = Math.max(worst[i] ?? -1, badness)
      if (blocking.length > 0) record.isRed = true
      if (thrown) record.assertion ??= `${id}: ${thrown.message}`
      if (badness > 0 || thrown) troubled.push({ ...judged, id })
    }
    if (lines.length > 0) record.packed = pack(lines)
    context.task.meta.nilBench = record
    const excuses = troubled.flatMap(({ id, excused }) =>
      excused.map((one) => `${printable(id)}: ${allowed(one)}`),
    )
    if (excuses.length > 0) await context.annotate(listSome(excuses, MOST_SHOWN), 'allowed')
    const failed = troubled.filter(({ blocking }) => blocking.length > 0)
    const lost = troubled.filter(({ outcome }) => outcome.status !== 'scored')
    if (failed.length > 0) throw batchFailure(failed, suite.frames)
    for (const { thrown } of troubled) if (thrown) throw thrown.error
    if (lost[0]) context.skip(`${lost.length} of ${trials.length} not scored, the first ${unscored(lost[0])}`)
  }
}
