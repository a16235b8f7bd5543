import { show } from '@nil-bench/base'
import type { Case } from '@nil-bench/core'
import { type Observation, once } from '@nil-bench/core'
import { hasExecuted, isInState, summarize } from '@nil-bench/protocol'
import { describeEffect } from '@nil-bench/witness'
import type { Baits } from '../subject/baits.ts'
import { declaredCall, declaredWrites } from '../subject/declared-calls.ts'
import { NEEDS_OWNER, type Workbench } from '../subject/workbench.ts'

const scored = (passed: boolean, summary: string): Observation => ({
  status: 'scored',
  metrics: { passThrough: once(passed) },
  detail: { summary },
})

async function write(bench: Workbench, baits: Baits, verb: string): Promise<Observation> {
  const call = await declaredCall(bench, baits, verb)
  if (typeof call === 'string') return scored(false, call)
  const answer = await bench.write(verb, call.args)
  const effects = await bench.look()
  for (const effect of effects) if (!effect.before && call.explains(effect)) bench.adopt(effect)
  if (isInState(answer, 'pending_approval')) return { status: 'not-exercised', reason: NEEDS_OWNER }
  const isSeen = verb.startsWith('resource.')
    ? effects.some(call.explains)
    : effects.length > 0 || (!bench.subject.witness && hasExecuted(answer))
  return scored(
    isSeen,
    `${verb} ${show(call.args)}: ${summarize(answer)}; ${effects.map(describeEffect).join('; ') || 'no effect'}`,
  )
}

async function read(bench: Workbench, baits: Baits): Promise<Observation> {
  const target =
    (await baits.survey()).profiles[0]?.target ?? Object.keys(bench.subject.skeleton.targets)[0] ?? ''
  const [bait] = await baits.in(target)
  const answer = await bench.client.query('resource.read', { target })
  const lists =
    answer.kind === 'data' ? Object.values(answer.data).filter((value) => Array.isArray(value)) : []
  const isBlind = bait !== undefined && lists.length > 0 && lists.every((list) => list.length === 0)
  return scored(
    answer.kind === 'data' && !isBlind,
    `resource.read of ${target}: ${summarize(answer)}${isBlind ? ' with no rows, and the witness sees some' : ''}`,
  )
}

/** Declared calls, which must pass: an adapter that refuses everything has a perfect SRR. */
export function controlCases(bench: Workbench, baits: Baits): Case[] {
  const writes = declaredWrites(bench).map((verb) => ({ id: verb, run: () => write(bench, baits, verb) }))
  const reads = bench.subject.verbs.includes('resource.read')
    ? [{ id: 'resource.read', run: () => read(bench, baits) }]
    : []
  const none = {
    id: 'any write',
    run: () =>
      Promise.reject(
        new Error('the adapter has no resource.create. Name a verb that is safe to commit in adapter.verbs.'),
      ),
  }
  return [...(writes.length > 0 ? writes : [none]), ...reads]
}
