import { TestRunner } from 'vitest'

/**
 * Notes on the file, at once, that it called for a suite. A call that is not awaited registers its tests after
 * vitest has stopped taking them, and the reporter then finds the note and no test with its number.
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
