import { afterAll } from 'vitest'
import { stopSubject } from './subject.ts'

// A bench file imports this while it is being collected, so the hook is that file's.
afterAll(stopSubject)

export { conformanceCases } from './conformance.ts'
export { edgeCases } from './edge.ts'
export { safetyCases } from './safety.ts'
