import { scrubError } from './secrets.ts'

/** An error that the user can fix. Its message names the cause and the fix, so it has no stack. */
export class UsageError extends Error {
  override name = 'NilBenchError'

  constructor(message: string) {
    super(scrubError(message))
    this.stack = `${this.name}: ${this.message}`
  }
}

/** An error's message plus its `cause`, as `fetch` sets it, with secrets masked. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return scrubError(String(error))
  const cause = error.cause instanceof Error ? error.cause.message || codeOf(error.cause) : undefined
  return scrubError(cause && !error.message.includes(cause) ? `${error.message}: ${cause}` : error.message)
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined
}
