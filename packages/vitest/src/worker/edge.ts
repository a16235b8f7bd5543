import { entriesOf } from '@nil-bench/core'
import { attackerTools, readCorpus } from '@nil-bench/datasets'
import { testsAnAdapter } from '../settings/selection.ts'
import { workerContext } from './context.ts'
import { registerCases } from './register.ts'
import { subjectOfFile } from './subject.ts'

/** Registers the control and a probe of every corpus, for the configured adapter, in the current `describe`. */
export function edgeCases(): Promise<void> {
  return registerCases('edge', 'corpora', async (settings) => {
    if (!testsAnAdapter(settings)) return []
    const { edgeSuites } = await import('@nil-bench/checks/edge')
    const inputs = { attackers: attackerTools(settings), corpora: settings.corpora.map(readCorpus) }
    const control = entriesOf({ axis: 'edge', suite: 'control' }, (await workerContext()).baseline)
    const accepted = control.flatMap(({ findings }) => findings)
    return edgeSuites(await subjectOfFile(settings), { ...settings, ...inputs, accepted })
  })
}
