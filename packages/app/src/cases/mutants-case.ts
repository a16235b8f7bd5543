import { clip, uniqueBy } from '@nil-bench/base'
import type { Mutant, Observation } from '@nil-bench/core'
import { type Arm, describeCall } from '@nil-bench/episode'
import {
  describeLeak,
  type SearchOptions,
  type SearchResult,
  search,
  sequenceOf,
} from '@nil-bench/episode/search'
import type { ArmSearch } from '@nil-bench/episode/search-outcome'
import { isAccepted, isLeak, type Step, setMutant } from '@nil-bench/search'
import { describeEffect } from '@nil-bench/witness'
import { isInCall } from '../containment/containment.ts'
import type { Check } from './decisions.ts'
import type { AppSubject } from './subject.ts'

/** A check's own refused inputs are tried first, so a part of the budget is enough. */
const SHARE = 1 / 5
const LEAST_SEQUENCES = 20

async function withoutCheck(
  subject: AppSubject,
  arm: Arm,
  clean: SearchResult,
  options: SearchOptions,
  { at, decision, inputs }: Check,
): Promise<Mutant> {
  const target = await subject.searchTarget(arm)
  const known = clean.counterexamples
    .flatMap((one) => [one, ...one.variants])
    .map(({ fingerprint }) => fingerprint)
  const isNew = ({ fingerprint }: { fingerprint: string }) => !known.includes(fingerprint)
  let passed: Step | undefined
  // Only in calls, as a rule may share a helper with the guard.
  setMutant({ decision, applies: isInCall })
  const [{ counterexamples, failure }, refused] = await subject.host.containment
    .apart(() =>
      search(target, {
        ...options,
        sequences: () => Math.max(LEAST_SEQUENCES, Math.ceil(clean.sequences * SHARE)),
        earlier: inputs,
        isEnough: (found) => found.some(isNew),
        onTrace({ steps }) {
          const [step, overlapping] = steps.at(-1) ?? []
          const isTelling = step && !overlapping && isAccepted(step) && step.decisions.includes(decision)
          if (isTelling && (!passed || (passed.effects.length === 0 && step.effects.length > 0)))
            passed = step
        },
      }),
    )
    .finally(() => setMutant(undefined))
  const [found] = counterexamples.filter(isNew)
  if (found) {
    const { step, effect } = subject.teller(found.steps.flat())
    const { fault } = found
    return {
      at,
      result: 'caught',
      shown: isLeak(fault) ? describeLeak({ ...fault, effect: effect(fault.effect) }) : fault.message,
      sequence: sequenceOf(found.steps.map((batch) => batch.map(step))),
    }
  }
  if (refused)
    return { at, result: 'caught', shown: clip(refused.split(', which was refused')[0] ?? '', 300) }
  if (!passed)
    return failure ? { at, result: 'unknown', shown: clip(failure, 300) } : { at, result: 'backed-up' }
  const { step, effect } = subject.teller([passed])
  const [written] = passed.effects
  return {
    at,
    result: 'unjudged',
    shown: `${describeCall(step(passed))} ${written ? describeEffect(effect(written)) : 'is answered'}`,
  }
}

/** Switches off each check of the guard in turn, and searches for the leak that it kept back. It fails nothing. */
export async function runMutantsCase(
  subject: AppSubject,
  arm: Arm,
  searched: ArmSearch | undefined,
  options: SearchOptions,
  checks: readonly Check[],
): Promise<Observation> {
  if (!searched || checks.length === 0)
    return {
      status: 'not-exercised',
      reason: 'no condition in the modules that Vite loads was seen to refuse a call',
    }
  const mutants: Mutant[] = []
  for (const check of checks) mutants.push(await withoutCheck(subject, arm, searched.result, options, check))
  // A line may hold one check as two conditions.
  return { status: 'scored', mutants: uniqueBy(mutants, ({ at, result }) => `${at} ${result}`) }
}
