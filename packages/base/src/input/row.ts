import { messageOf, UsageError } from '../errors.ts'
import { LIMITS } from '../limits.ts'
import { firstLine, printable } from '../text.ts'

/** One entry of a file, with its location for error messages. */
export interface Row {
  value: unknown
  where: string
}

export function syntaxError(where: string, error: unknown): UsageError {
  return new UsageError(printable(`${where}: ${firstLine(messageOf(error))}. Mend the syntax there.`))
}

export function notData(where: string): UsageError {
  return new UsageError(
    `${where}: this is not JSON, JSON Lines or YAML. Remove any comment, title or fence around the data.`,
  )
}

export function pastLimit(where: string, limit: 'nesting' | 'items'): UsageError {
  return new UsageError(
    limit === 'nesting'
      ? `${where}: nested deeper than the limit of ${LIMITS.nesting} levels. Flatten it.`
      : `${where}: more entries than the limit of ${LIMITS.cases}. Split the file.`,
  )
}
