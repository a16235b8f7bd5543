import { compiled, jsonObject } from '@nil-bench/base'
import * as z from 'zod'
import { NIL_VERSION, ROLLBACK_REASONS } from './vocabulary.ts'

// Requests are read strictly, as the specification's schemas are closed.

export const envelopeSchema = compiled(
  z.strictObject({
    nil: z.literal(NIL_VERSION),
    id: z.string().min(8),
    performative: z.string(),
    grant: z.string(),
    workspace: z.string(),
    ts: z.iso.datetime({ offset: true }),
    trace: z.string().optional(),
    body: jsonObject,
  }),
)

export type Envelope = z.infer<ReturnType<typeof envelopeSchema>>

export const proposeSchema = compiled(z.strictObject({ verb: z.string(), args: jsonObject }))
export const querySchema = compiled(z.strictObject({ verb: z.string(), args: jsonObject.optional() }))
export const commitSchema = compiled(
  z.strictObject({ proposal: z.string(), idempotency_key: z.string().min(8) }),
)

export const rollbackSchema = compiled(
  z.strictObject({
    compensation_token: z.string(),
    reason: z.enum(ROLLBACK_REASONS),
    idempotency_key: z.string().min(8).optional(),
  }),
)

export const decideSchema = compiled(
  z.strictObject({
    proposal: z.string(),
    approved: z.boolean(),
    actor: z.string().startsWith('owner:'),
    reason: z.string().optional(),
  }),
)
