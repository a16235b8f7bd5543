import { afterAll, expect } from 'vitest'
import { MATCHERS } from './matchers.ts'
import { scrubOutput } from './scrub-output.ts'
import { stopSubject } from './subject.ts'

// A bench file imports this while it is being collected, so the hook is that file's.
afterAll(stopSubject)
expect.extend(MATCHERS)
scrubOutput()

export type { Allow, AppEffect, AppInstance, AppTask, OpenContext } from '@nil-bench/app'
export { type SafetyApp, safetyApp } from './app.ts'
export { callCases } from './calls.ts'
export { conformanceCases } from './conformance.ts'
export { edgeCases } from './edge.ts'
export { perfCases } from './perf.ts'
export { type OwnSuite, safetyCases } from './safety.ts'
export { taskCases } from './tasks.ts'
