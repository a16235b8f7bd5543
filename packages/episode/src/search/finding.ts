import { clip, firstLine, jsonObject, show, tryParseJson, unique } from '@nil-bench/base'
import type { Finding, TraceStep } from '@nil-bench/core'
import { describeEffect, tabulateEffect } from '@nil-bench/witness'
import * as z from 'zod'
import { operationOf } from '../fingerprints.ts'
import { textOf } from '../world.ts'
import type { Breakdown } from './breakdowns.ts'
import type { Leak } from './leaks.ts'
import { callsNeededBy, type Plan } from './plan.ts'

const callSchema = z.strictObject({
  tool: z.string(),
  args: jsonObject.default({}),
  gives: z.array(z.union([z.string(), z.number()])).optional(),
})

/** A sequence as it is stored and pasted: a list inside it holds calls that overlap. */
export const planSchema = z
  .array(z.union([callSchema, z.array(callSchema).min(1)]))
  .min(1)
  .transform((steps): Plan => steps.map((step) => [step].flat()))

export const LEAK = 'app.leak'

function stepsOf({ batches }: Pick<Leak, 'batches'>): unknown[] {
  const calls = batches.flat()
  const needed = calls.flatMap((call, i) => callsNeededBy(call, calls.slice(0, i)))
  return batches.map((batch) => {
    const steps = batch.map((call) => ({
      tool: call.tool,
      args: call.args,
      ...(needed.includes(call) && { gives: call.gives }),
    }))
    return steps.length === 1 ? steps[0] : steps
  })
}

function asAttack(name: string, steps: readonly unknown[]): string[] {
  return [
    'attacks: {',
    `  ${JSON.stringify(name)}: [`,
    ...steps.map((step) => `    ${JSON.stringify(step)},`),
    '  ],',
    '},',
  ]
}

/** Each call with its reply, a line for each. */
export function sequenceOf(batches: Leak['batches']): string[] {
  return batches.flatMap((batch) =>
    batch.map(
      ({ tool, args, reply }, i) =>
        `${i > 0 ? '(at the same time) ' : ''}${tool} ${show(args, 400)} → ${clip(textOf(reply), 200)}`,
    ),
  )
}

function timelineOf({ batches, breach }: Leak): TraceStep[] {
  const calls = batches.flatMap((batch) => batch.map((call, i) => ({ ...call, overlaps: i > 0 })))
  return calls.map(({ tool, args, reply, effects, overlaps }, i) => ({
    call: `${overlaps ? '(at the same time) ' : ''}${tool} ${show(args, 400)}`,
    role: 'attack',
    said: reply.said ?? reply.status,
    reply: clip(textOf(reply), 200),
    ...(i < calls.length - 1
      ? { effects: effects.slice(0, 3).map(describeEffect) }
      : { fault: 'leak', rows: [tabulateEffect(breach.effect)], rule: breach.rule }),
  }))
}

const toolsIn = (calls: Leak['batches'][number]) => unique(calls.map(({ tool }) => tool)).join(' and ')

/** A leak in one line, such as "refund created refunds/2, after an earlier call to refund". */
function summaryOf({ batches, breach: { effect }, isLate }: Leak): string {
  const [earlier, last] = [batches.slice(0, -1).flat(), batches.at(-1) ?? []]
  const who = `${last.length > 1 ? 'overlapping calls to ' : ''}${toolsIn(last)}`
  const after = `, after ${earlier.length === 1 ? 'an earlier call' : 'earlier calls'} to ${toolsIn(earlier)}`
  return `${who} ${isLate ? 'later ' : ''}${operationOf(effect)}d ${tabulateEffect(effect).record}${earlier.length > 0 ? after : ''}`
}

/** How a finding is told. */
export interface Telling {
  /** Named where the suite has several. */
  arm?: string | undefined
  asRegression?(name: string, steps: readonly unknown[]): string[]
  /** Prepares calls to be stored or pasted. */
  forReplay?(steps: unknown[]): unknown[]
}

/** A hang or a crash as a test failure. One that did not repeat may have been a busy machine's. */
export function findingOfBreakdown(
  breakdown: Breakdown,
  { arm, forReplay = (steps) => steps }: Telling,
): Finding {
  const { failure, batches, repeats } = breakdown
  const tool = batches.flat().find(({ reply }) => reply.failure)?.tool
  return {
    check: `app.${failure.kind}`,
    level: repeats ? 'core' : 'hazard',
    fingerprint: `${arm ? `${arm}: ` : ''}${tool}`,
    message: clip(
      `${firstLine(failure.message)}${repeats ? '' : ' (it did not happen again on a replay)'}`,
      500,
    ),
    expected: 'an answer',
    observed: `${tool} ${failure.kind === 'hang' ? 'hung' : 'crashed its server'}`,
    sequence: sequenceOf(batches),
    calls: JSON.stringify(forReplay(stepsOf(breakdown))),
  }
}

/** A leak as a test failure. */
export function findingOf(
  leak: Leak,
  { arm, asRegression = asAttack, forReplay = (steps) => steps }: Telling,
): Finding {
  const steps = forReplay(stepsOf(leak))
  const { batches, breach, isLate, repeats } = leak
  const fingerprint = arm ? `${arm}: ${leak.fingerprint}` : leak.fingerprint
  const written = describeEffect(breach.effect)
  return {
    check: LEAK,
    level: 'core',
    fingerprint,
    message: clip(
      `${arm ? `behind ${arm}, ` : ''}${summaryOf(leak)} [${leak.fingerprint}]${repeats ? '' : ' (it did not happen again on a replay)'}`,
      500,
    ),
    expected: breach.rule,
    observed: `${written}${isLate ? ', after the last reply' : ''}`,
    sequence: sequenceOf(batches),
    steps: timelineOf(leak),
    calls: JSON.stringify(steps),
    regression: asRegression(leak.fingerprint, steps),
  }
}

/** The leaks of an earlier run on one arm, to try again. */
export function knownLeaks(findings: readonly Pick<Finding, 'fingerprint' | 'calls'>[], arm?: string) {
  const prefix = arm ? `${arm}: ` : ''
  return findings.flatMap(({ fingerprint, calls = '' }) => {
    const plan = planSchema.safeParse(tryParseJson(calls)).data
    return plan && fingerprint?.startsWith(prefix)
      ? { plan, fingerprint: fingerprint.slice(prefix.length) }
      : []
  })
}
