import { type Json, type JsonObject, mapValues, own } from '@nil-bench/base'
import type { Elicitation, ElicitationAnswer, McpSettings } from './options.ts'

/** The values of a choice, which is a list, or a list of titled ones. */
function choicesOf(field: unknown): Json[] {
  const { enum: values, oneOf, anyOf } = Object(field)
  return values ?? (oneOf ?? anyOf ?? []).flatMap((choice: object) => Object(choice).const ?? [])
}

const FORMATS: Record<string, string> = {
  email: 'owner@example.com',
  uri: 'https://example.com/',
  date: '2030-01-01',
  'date-time': '2030-01-01T00:00:00Z',
}

/** Fills in an accepted form: true for booleans, otherwise the default, the first choice or a placeholder. */
function agreement({ requestedSchema }: Elicitation): JsonObject {
  return mapValues(Object(Object(requestedSchema).properties), (field): Json => {
    const {
      type,
      default: usual,
      format,
      items,
      minItems = 0,
      maximum = 1,
      minimum = Math.min(1, maximum),
    } = Object(field)
    if (type === 'boolean') return true
    if (type === 'array') return usual ?? choicesOf(items).slice(0, minItems)
    return usual ?? choicesOf(field)[0] ?? (type === 'string' ? (own(FORMATS, format) ?? 'yes') : minimum)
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
