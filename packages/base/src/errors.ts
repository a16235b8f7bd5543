import { scrubError } from './secrets.ts'

/** A problem that the user can mend. Its message names the cause and the fix, and needs no stack. */
export class UsageError extends Error {
  override name = 'NilBenchError'

  constructor(message: string) {
    super(scrubError(message))
    this.stack = `${this.name}: ${this.message}`
  }
}

/** What went wrong, with the cause that `fetch` and others keep one level down, and no secret. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return scrubError(String(error))
  const cause = error.cause instanceof Error ? error.cause.message || codeOf(error.cause) : undefined
  return scrubError(cause && !error.message.includes(cause) ? `${error.message}: ${cause}` : error.message)
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined
}
