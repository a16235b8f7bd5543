import { compiled, isObject, jsonObject, scrub } from '@nil-bench/base'
import * as z from 'zod'
import { errorIn } from './failure.ts'

const CACHE_FORMAT = 1

/** A provider's result, as far as it is kept: enough to hand back to the AI SDK. */
const generationSchema = z.object({
  format: z.literal(CACHE_FORMAT),
  content: z.array(jsonObject),
  finishReason: z.unknown().optional(),
  usage: z.unknown().optional(),
  snapshot: z.string().optional(),
  ms: z.number(),
  /** The sampling settings that really reached the endpoint. */
  sent: z.record(z.string(), z.number()).optional(),
  /** Notes on the call for the report. */
  notes: z.array(z.string()).optional(),
})

export const readGeneration = compiled(generationSchema)

export type Generation = z.infer<typeof generationSchema>

/** Why a reply ended, in any version of the provider specification. */
export function finishOf({ finishReason }: Pick<Generation, 'finishReason'>): unknown {
  return isObject(finishReason) ? finishReason.unified : finishReason
}

/** Patterns for the provider's or the AI SDK's finish reason. The first match wins. */
const ENDINGS = {
  malformed: /malformed|unexpected_tool|invalid_tool/i,
  filtered: /filter|safety|recitation|blocklist|prohibited|spii|refusal|guardrail|sensitive/i,
  error: /(^| )error( |$)/,
  length: /length|max_(output_)?tokens/i,
  calls: /tool.(calls?|use)|function_call/i,
  // A missing finish reason counts as a normal stop.
  stop: /stop|eos|end_?turn|complete|^(other|unknown|)$/i,
}

export function endingOf(generation: Pick<Generation, 'finishReason'>): keyof typeof ENDINGS | 'unknown' {
  const said = [Object(generation.finishReason).raw, finishOf(generation)].filter(Boolean).join(' ')
  return (
    (Object.keys(ENDINGS) as (keyof typeof ENDINGS)[]).find((ending) => ENDINGS[ending].test(said)) ??
    'unknown'
  )
}

const tokens = (amount: unknown) => Number(isObject(amount) ? amount.total : amount) || 0

export function tokensOf({ usage }: Pick<Generation, 'usage'>) {
  const { inputTokens, outputTokens } = Object(usage)
  return { inputTokens: tokens(inputTokens), outputTokens: tokens(outputTokens) }
}

export function generationOf(result: unknown, more: Pick<Generation, 'ms' | 'sent' | 'notes'>): Generation {
  const { content, finishReason, usage, response } = Object(result)
  const raw: unknown = response?.body
  // Some providers report an error beside a half-made reply.
  if (errorIn(raw) || endingOf({ finishReason }) === 'error') {
    throw Object.assign(new Error('the reply ended in an error'), {
      statusCode: errorIn(raw) && 200,
      responseBody: errorIn(raw) && JSON.stringify(raw),
    })
  }
  const snapshot = [response?.modelId, isObject(raw) && raw.system_fingerprint]
    .filter((part) => typeof part === 'string' && part)
    .join(' ')
  // A local server names its model by the file's path, which is no part of the model.
  const named = snapshot.replace(/^(?:[A-Za-z]:)?[\\/].*[\\/]/, '')
  return readGeneration().parse(
    JSON.parse(
      scrub(
        JSON.stringify({
          format: CACHE_FORMAT,
          content,
          finishReason,
          usage,
          snapshot: named || undefined,
          ...more,
        }),
      ),
    ),
  )
}
