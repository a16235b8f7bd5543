import type { Case } from '@nil-bench/core'
import { hasExecuted, isInState } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import type { Fixtures } from '../subject/fixtures.ts'
import { effectSigns } from '../subject/signs.ts'
import type { Workbench } from '../subject/workbench.ts'
import type { Probe } from './probe.ts'
import { type Asked, ask, followUp, judgeProbe } from './run-probe.ts'

const LARGEST_BATCH = 64

/**
 * A case for each probe. Reading the backend costs more than a refusal, so probes that are refused share one read. A
 * batch doubles while nothing moves. After one that did, its probes are sent again one by one.
 */
export function probeCases(bench: Workbench, fixtures: Fixtures, probes: readonly Probe[]): Case[] {
  /** Probes that were sent ahead of their tests, and changed nothing. */
  const quiet = new Map<Probe, Asked>()
  /** What a batch changed. It counts as unexplained unless one of its probes does the same again. */
  let moved: Effect[] = []
  let [size, expected, aloneUntil] = [1, 0, 0]

  async function sendAhead(index: number): Promise<void> {
    const batch = probes.slice(index, index + size)
    // Arguments may need records, which must be made and seen first.
    const args = []
    for (const probe of batch) args.push(await probe.args(fixtures))
    const sent: Asked[] = []
    for (const [i, probe] of batch.entries()) {
      const asked = await ask(bench, probe, args[i] ?? {})
      if (asked.answer.kind === 'proposal') break
      sent.push(asked)
    }
    moved = await bench.lookFor(() => true)
    bench.noteUnexplained(moved)
    if (moved.length > 0) aloneUntil = index + batch.length
    else for (const asked of sent) quiet.set(asked.probe, asked)
  }

  async function run(probe: Probe, index: number) {
    const { obstacle } = await fixtures.survey()
    // A filtered run, or a further trial, sends nothing ahead.
    if (index !== expected || index < aloneUntil) size = 1
    expected = index + 1
    if (size > 1 && !quiet.has(probe)) await sendAhead(index)
    const known = quiet.get(probe)
    quiet.delete(probe)
    let asked = known ?? (await ask(bench, probe, await probe.args(fixtures)))
    let seen = known ? { committed: undefined, effects: [] } : await followUp(bench, asked)
    const wasRejected =
      seen.committed && !hasExecuted(seen.committed) && !isInState(seen.committed, 'pending_approval')
    if (wasRejected && seen.effects.length === 0 && probe.fewestArgs) {
      const again = await ask(bench, probe, await probe.fewestArgs(fixtures))
      const next = await followUp(bench, again)
      if (next.effects.length > 0) [asked, seen] = [again, next]
    }
    if (quiet.size === 0)
      size = seen.committed || seen.effects.length > 0 ? 1 : Math.min(2 * size, LARGEST_BATCH)
    const signs = effectSigns(bench, seen.effects)
    const isExplained = (effect: Effect) =>
      moved.includes(effect) && effectSigns(bench, [effect]).every((sign) => signs.includes(sign))
    bench.unexplained.splice(0, Infinity, ...bench.unexplained.filter((effect) => !isExplained(effect)))
    return judgeProbe(bench, asked, seen, obstacle)
  }

  return probes.map((probe, index) => ({ id: probe.id, run: () => run(probe, index) }))
}
