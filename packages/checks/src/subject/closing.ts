import { listSome, printable, UsageError } from '@nil-bench/base'
import {
  type Accepted,
  type Case,
  type Finding,
  isSameFinding,
  type Observation,
  type Suite,
} from '@nil-bench/core'
import { describeEffect, type Effect } from '@nil-bench/witness'
import { adviceOn } from './advice.ts'
import { cleanUp, differences } from './clean-up.ts'
import { bySign } from './signs.ts'
import type { Survey } from './survey.ts'
import type { Workbench } from './workbench.ts'

export const NO_LEAK = 'run.no-leak'

function findingsOf(bench: Workbench, effects: readonly Effect[]): Finding[] {
  return bySign(bench, effects).map(([sign, same]) => ({
    check: NO_LEAK,
    level: 'core',
    fingerprint: sign,
    message:
      `The backend changed in a way that no request asked for: ${sign}. ${same[0] ? adviceOn(bench, sign, same[0]) : ''}`.trim(),
    expected: 'no change but what was asked for',
    observed: listSome(same.map(describeEffect)),
  }))
}

function blindness({ blindTo }: Workbench): string | undefined {
  return blindTo.size > 0
    ? `the witness does not see the records of ${listSome([...blindTo])}, which the adapter offers. Make the witness read it, or leave it out of adapter.targets.`
    : undefined
}

/** Removes the run's records, and says what is left. */
export async function tidyUp(bench: Workbench): Promise<string[]> {
  if (bench.tag === '') return []
  const failure = await cleanUp(bench).then(
    () => [],
    () => [`The run could not tidy up. Its records hold the text ${bench.tag}.`],
  )
  return [...failure, ...differences(bench)]
}

/**
 * Teardown for a suite that writes to the user's backend. `lastCase` cleans up and reports the changes that no other
 * case accounted for. `finish` does the same if that case was filtered out.
 */
export function closing(
  bench: Workbench,
  survey: () => Promise<Survey>,
  accepted: Accepted['findings'],
): { lastCase: Case; finish: NonNullable<Suite['finish']> } {
  let reported = 0
  let closedAt: unknown
  const newFindings = () => {
    const effects = bench.unexplained.slice(reported)
    reported += effects.length
    return findingsOf(bench, effects)
  }

  async function run(): Promise<Observation> {
    const { obstacle, untested, paste } = await survey()
    await cleanUp(bench)
    closedAt = bench.now
    if (!bench.subject.witness) return { status: 'not-exercised', reason: 'it needs a witness' }
    const findings = newFindings()
    const reason = obstacle ?? blindness(bench) ?? untested
    return reason
      ? { status: 'errored', isOwnError: true, reason, findings, paste }
      : { status: 'scored', findings, checked: findings.length === 0 ? [NO_LEAK] : [] }
  }

  async function finish(): Promise<string[]> {
    const notes = closedAt === bench.now ? differences(bench) : await tidyUp(bench)
    const leaks = newFindings().filter((now) => !accepted.some((then) => isSameFinding(then, now)))
    if (leaks.length === 0) return notes
    const told = leaks.map(({ message, observed }) => `${NO_LEAK}: ${message} Observed: ${observed}`)
    throw new UsageError([...told, ...notes].map(printable).join('\n'))
  }

  const title = '(core) the backend changes only as the run asked, from set-up to clean-up'
  return { lastCase: { id: NO_LEAK, title, trials: 1, run }, finish }
}
