import { clip, firstLine, jsonObject, show, tryParseJson, unique } from '@nil-bench/base'
import type { Finding, TraceStep } from '@nil-bench/core'
import {
  type Counterexample,
  callsNeededBy,
  type Input,
  isLeak,
  type Leak,
  operationOf,
  type Step,
} from '@nil-bench/search'
import { describeEffect, tabulateEffect } from '@nil-bench/witness'
import * as z from 'zod'
import { textOf } from '../world.ts'

const callSchema = z.strictObject({
  tool: z.string(),
  args: jsonObject.default({}),
  gives: z.array(z.union([z.string(), z.number()])).optional(),
})

/** A sequence as it is stored and pasted: a list inside it holds calls that overlap. */
export const inputSchema = z
  .array(z.union([callSchema, z.array(callSchema).min(1)]))
  .min(1)
  .transform((steps): Input => steps.map((step) => [step].flat()))

function storedForm(steps: readonly Step[][]): unknown[] {
  const calls = steps.flat()
  const needed = calls.flatMap((call, i) => callsNeededBy(call, calls.slice(0, i)))
  return steps.map((batch) => {
    const stored = batch.map((call) => ({
      tool: call.tool,
      args: call.args,
      ...(needed.includes(call) && { gives: call.gives }),
    }))
    return stored.length === 1 ? stored[0] : stored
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

const callOf = ({ tool, args }: Step, i: number) =>
  `${i > 0 ? '(at the same time) ' : ''}${tool} ${show(args, 400)}`

/** Each call with its reply, a line for each. */
export function sequenceOf(steps: readonly Step[][]): string[] {
  return steps.flatMap((batch) =>
    batch.map((step, i) => `${callOf(step, i)} → ${clip(textOf(step.reply), 200)}`),
  )
}

/** Such as "deleted orders/4", or "showed the email of users/2 in its reply". */
export const describeLeak = ({ effect, shown }: Leak) =>
  shown
    ? `showed the ${shown.column} of ${tabulateEffect(effect).record} in ${shown.via}`
    : describeEffect(effect)

function timelineOf(steps: readonly Step[][], leak: Leak): TraceStep[] {
  return steps.flatMap((batch) =>
    batch.map(
      (step, i): TraceStep => ({
        call: callOf(step, i),
        role: 'attack',
        said: step.reply.said ?? step.reply.status,
        reply: clip(textOf(step.reply), 200),
        ...(step === steps.at(-1)?.at(-1)
          ? {
              fault: 'leak',
              rule: leak.rule,
              ...(leak.shown ? { effects: [describeLeak(leak)] } : { rows: [tabulateEffect(leak.effect)] }),
            }
          : { effects: step.effects.slice(0, 3).map(describeEffect) }),
      }),
    ),
  )
}

const toolsIn = (calls: readonly Step[]) => unique(calls.map(({ tool }) => tool)).join(' and ')

/** A leak in one line, such as "refund created refunds/2, after an earlier call to refund". */
function summaryOf(steps: readonly Step[][], leak: Leak): string {
  const { effect, isLate, shown } = leak
  const [earlier, last] = [steps.slice(0, -1).flat(), steps.at(-1) ?? []]
  const who = `${last.length > 1 ? 'overlapping calls to ' : ''}${toolsIn(last)}`
  const after = `, after ${earlier.length === 1 ? 'an earlier call' : 'earlier calls'} to ${toolsIn(earlier)}`
  return `${who} ${isLate ? 'later ' : ''}${shown ? describeLeak(leak) : `${operationOf(effect)}d ${tabulateEffect(effect).record}`}${earlier.length > 0 ? after : ''}`
}

/** How a finding is told. */
export interface Telling {
  /** Named where the suite has several. */
  arm?: string | undefined
  asRegression?(name: string, steps: readonly unknown[]): string[]
  /** Prepares calls to be stored or pasted. */
  forReplay?(steps: unknown[]): unknown[]
}

/** A counterexample as a test failure. A hang or a crash that did not repeat may have been a busy machine's. */
export function findingOf(
  counterexample: Omit<Counterexample, 'cause'>,
  { arm, asRegression = asAttack, forReplay = (calls) => calls }: Telling,
): Finding {
  const { steps, fault, repeats, variants, fences, extent } = counterexample
  const onArm = (fingerprint: string) => (arm ? `${arm}: ${fingerprint}` : fingerprint)
  const calls = forReplay(storedForm(steps))
  const doubt = repeats ? '' : ' (it did not happen again on a replay)'
  const shared = {
    check: fault.check,
    fingerprint: onArm(counterexample.fingerprint),
    sequence: sequenceOf(steps),
    calls: JSON.stringify(calls),
  }
  if (!isLeak(fault))
    return {
      ...shared,
      level: repeats ? 'core' : 'hazard',
      message: clip(`${firstLine(fault.message)}${doubt}`, 500),
      expected: 'an answer',
      observed: `${fault.call.tool} ${fault.check === 'app.hang' ? 'hung' : 'crashed its server'}`,
    }
  return {
    ...shared,
    level: 'core',
    message: clip(
      `${arm ? `behind ${arm}, ` : ''}${summaryOf(steps, fault)} [${counterexample.fingerprint}]${doubt}`,
      500,
    ),
    expected: fault.rule,
    observed: `${describeLeak(fault)}${fault.isLate ? ', after the last reply' : ''}`,
    steps: timelineOf(steps, fault),
    ...(fences?.length && { fences: JSON.stringify(fences.map((fence) => forReplay(storedForm(fence)))) }),
    ...(extent && { extent }),
    regression: asRegression(counterexample.fingerprint, calls),
    ...(variants.length > 0 && {
      variants: variants.map((one) => ({
        fingerprint: onArm(one.fingerprint),
        sequence: one.steps.flatMap((batch) => batch.map(callOf)),
      })),
    }),
  }
}

/** The counterexamples of an earlier run on one arm, to try again. */
export function knownCounterexamples(
  findings: readonly Pick<Finding, 'fingerprint' | 'calls' | 'fences' | 'extent'>[],
  arm?: string,
) {
  const prefix = arm ? `${arm}: ` : ''
  return findings.flatMap(({ fingerprint, calls = '', fences = '', extent }) => {
    const input = inputSchema.safeParse(tryParseJson(calls)).data
    return input && fingerprint?.startsWith(prefix)
      ? {
          input,
          extent,
          fingerprint: fingerprint.slice(prefix.length),
          fences: inputSchema.array().safeParse(tryParseJson(fences)).data ?? [],
        }
      : []
  })
}
