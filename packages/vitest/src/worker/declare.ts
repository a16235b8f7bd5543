import { TestRunner } from 'vitest'
import { namePatternFor } from '../vitest-internals.ts'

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

export const isInDescribe = () => Boolean(TestRunner.getCurrentSuite().suite?.name)

/** Whether `-t` selects a test of this name in the current `describe`. Absent if there is no such filter. */
export function nameFilter(): ((name: string) => boolean) | undefined {
  const { file, suite } = TestRunner.getCurrentSuite()
  const pattern = namePatternFor(file.filepath)
  if (!pattern) return undefined
  const parents: string[] = []
  for (let parent = suite; parent?.name; parent = parent.suite) parents.unshift(parent.name)
  // vitest 4 joins a test's names with a space, and vitest 5 with ">".
  return (name) => [' ', ' > '].some((joint) => [...parents, name].join(joint).search(pattern) >= 0)
}
