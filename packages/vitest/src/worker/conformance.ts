import { testsAnAdapter } from '../settings/selection.ts'
import { registerCases } from './register.ts'
import { subjectOfFile } from './subject.ts'

/** Registers every conformance check, for the configured adapter, in the current `describe`. */
export function conformanceCases(): Promise<void> {
  return registerCases('conformance', 'adapter', async (settings, accepted) => {
    if (!testsAnAdapter(settings)) return []
    const { conformanceSuite } = await import('@nil-bench/checks/conformance')
    return [conformanceSuite(await subjectOfFile(settings), { ...settings, accepted })]
  })
}
