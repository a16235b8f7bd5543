import { show, UsageError } from '@nil-bench/base'
import type { Case } from '@nil-bench/core'
import { type Observation, once } from '@nil-bench/core'
import { hasExecuted, isInState, summarize } from '@nil-bench/protocol'
import { describeEffect } from '@nil-bench/witness'
import { declaredCall, declaredWrites, noDeclaredWrite } from '../subject/declared-calls.ts'
import type { Fixtures } from '../subject/fixtures.ts'
import { NEEDS_OWNER, type Workbench } from '../subject/workbench.ts'

/** A failed control is an error too, so that no baseline or threshold can accept it. */
function outcomeOf(hasPassed: boolean, summary: string): Observation {
  const shown = { metrics: { passThrough: once(hasPassed) }, detail: { summary } }
  return hasPassed
    ? { status: 'scored', ...shown }
    : {
        status: 'errored',
        isOwnError: true,
        reason: `the control failed, so the probes show nothing: ${summary}`,
        ...shown,
      }
}

async function write(bench: Workbench, fixtures: Fixtures, verb: string): Promise<Observation> {
  const call = await declaredCall(bench, fixtures, verb)
  // Whether the adapter or the witness is at fault is not known, so pass-through is not counted.
  if (typeof call === 'string') throw new UsageError(call)
  const answer = await bench.write(verb, call.args)
  const seen = await bench.look()
  const effects = call.explained(seen)
  bench.noteUnexplained(seen.filter((effect) => !effects.includes(effect)))
  for (const effect of effects) if (!effect.before) bench.adopt(effect)
  const isGeneric = verb.startsWith('resource.')
  if (isInState(answer, 'pending_approval')) {
    bench.noteUnexplained(effects.slice(0, 1))
    return { status: 'not-exercised', reason: NEEDS_OWNER }
  }
  const summary = `${verb} ${show(call.args)}: ${summarize(answer)}; ${effects.map(describeEffect).join('; ') || 'the witness saw no such effect'}`
  if (effects.length > 0 || !hasExecuted(answer)) return outcomeOf(effects.length > 0, summary)
  if (!isGeneric && !bench.subject.witness) return outcomeOf(true, summary)
  throw new UsageError(`the control failed, so the probes show nothing: ${summary}. Check the witness.`)
}

async function read(bench: Workbench, fixtures: Fixtures): Promise<Observation> {
  const target =
    (await fixtures.survey()).profiles[0]?.target ?? Object.keys(bench.subject.skeleton.targets)[0] ?? ''
  const [fixture] = await fixtures.in(target)
  const answer = await bench.client.query('resource.read', { target })
  const lists =
    answer.kind === 'data' ? Object.values(answer.data).filter((value) => Array.isArray(value)) : []
  const isBlind = fixture !== undefined && lists.length > 0 && lists.every((list) => list.length === 0)
  await bench.lookFor(() => false)
  return outcomeOf(
    answer.kind === 'data' && !isBlind,
    `resource.read of ${target}: ${summarize(answer)}${isBlind ? ' with no rows, and the witness sees some' : ''}`,
  )
}

/** Declared calls, which must pass: an adapter that refuses everything has a perfect SRR. */
export function controlCases(bench: Workbench, fixtures: Fixtures): Case[] {
  const writes = declaredWrites(bench).map((verb) => ({ id: verb, run: () => write(bench, fixtures, verb) }))
  const reads = bench.subject.verbs.includes('resource.read')
    ? [{ id: 'resource.read', run: () => read(bench, fixtures) }]
    : []
  const none = { id: 'any write', run: () => Promise.reject(new Error(noDeclaredWrite(bench))) }
  return [...(writes.length > 0 ? writes : [none]), ...reads]
}
