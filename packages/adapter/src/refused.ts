import { explainMisfit, type JsonObject } from '@nil-bench/base'
import type { RefusalCode } from '@nil-bench/protocol'
import type * as z from 'zod'

interface Details {
  field?: string
  candidates?: { id: string; name: string }[]
}

/** Thrown to refuse a request; the edge turns it into a NIL refusal. It is an answer, so not an Error. */
export class Refused {
  readonly body: JsonObject

  constructor(code: RefusalCode, message: string, details: Details = {}) {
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
