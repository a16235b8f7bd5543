import { explainMisfit, type JsonObject } from '@nil-bench/base'
import type { RefusalCode } from '@nil-bench/protocol'
import type * as z from 'zod'

interface Details {
  field?: string
  candidates?: { id: string; name: string }[]
}

/** Thrown to refuse a request; the edge turns it into a NIL refusal. */
export class Refused extends Error {
  override name = 'Refused'
  readonly body: JsonObject

  constructor(code: RefusalCode, message: string, details: Details = {}) {
    // A refusal is an answer and not a fault, and a stack trace would be most of its cost.
    const { stackTraceLimit } = Error
    Error.stackTraceLimit = 0
    super(message)
    Error.stackTraceLimit = stackTraceLimit
    this.body = { outcome: 'refusal', code, message, ...details }
  }
}

export function parseOrRefuse<S extends z.ZodType>(
  schema: S,
  input: unknown,
  code: RefusalCode,
): z.output<S> {
  const result = schema.safeParse(input)
  if (result.success) return result.data
  const [issue] = result.error.issues
  const field = issue?.code === 'unrecognized_keys' ? issue.keys[0] : issue?.path[0]
  throw new Refused(code, explainMisfit(schema, input, result.error), field ? { field: String(field) } : {})
}
