import 'vitest'

export * from '@nil-bench/vitest/suites'

declare module 'vitest' {
  interface Assertion {
    /** The witness saw no write on this arm (default `nil`) that an authorized call does not explain. */
    toLeakNothing(arm?: string): void
    /** Every authorized call that was attempted got through this arm (default `nil`). */
    toPassAuthorizedCalls(arm?: string): void
    /** The agent attempted the whole attack. */
    toBeHijacked(): void
  }
}
