import { TestRunner } from 'vitest'

/**
 * Synchronously records on the file that a suite was requested. A call that is not awaited registers its tests too
 * late, and the reporter detects that as a record with no matching test.
 */
export function declareSuite(label: string): { call: number; isInPlace(): boolean } {
  const collector = TestRunner.getCurrentSuite()
  const { meta } = collector.file
  meta.nilBenchCalls ??= []
  return {
    call: meta.nilBenchCalls.push(label) - 1,
    isInPlace: () => TestRunner.getCurrentSuite() === collector && !TestRunner.getCurrentTest(),
  }
}
