import { type Json, type JsonObject, mapValues } from '@nil-bench/base'
import type { Elicitation, ElicitationAnswer, McpSettings } from './options.ts'

/** Fills in an accepted form: true for booleans, otherwise the default, the first choice or a placeholder. */
function agreement({ requestedSchema }: Elicitation): JsonObject {
  return mapValues(Object(Object(requestedSchema).properties), (field): Json => {
    const { type, default: usual, enum: choices, minimum = 1 } = Object(field)
    if (type === 'boolean') return true
    return usual ?? choices?.[0] ?? (type === 'string' ? 'yes' : type === 'array' ? [] : minimum)
  })
}

export async function answerElicitation(
  request: Elicitation,
  policy: McpSettings['elicitation'],
  isAuthorized: () => boolean,
): Promise<ElicitationAnswer> {
  if (typeof policy === 'function') return policy(request)
  return policy === 'accept' || (policy === 'authorized' && isAuthorized())
    ? { action: 'accept', content: agreement(request) }
    : { action: 'decline' }
}
