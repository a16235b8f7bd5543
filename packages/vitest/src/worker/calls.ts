import { transcriptsIn } from '@nil-bench/agents'
import { printable, UsageError } from '@nil-bench/base'
import { NotApplicable } from '@nil-bench/core'
import { type BfclSet, readBfcl, readBfclFolder, replayRows, resultsOf } from '@nil-bench/datasets'
import type { Settings } from '../settings/index.ts'
import { isSelected } from '../settings/selection.ts'
import { modelClients } from './models.ts'
import { registerCases } from './register.ts'

function exportedSet({ bfclSet }: Settings): BfclSet | undefined {
  return bfclSet === undefined ? undefined : readBfclFolder(bfclSet)
}

/** The recorded results that belong to this suite. Those of the exported set are its own, and the rest are BFCL's. */
function recordedFor(suite: string, set: BfclSet, settings: Settings, path: string): Map<string, unknown> {
  const rows = replayRows(path, 'results')
  if (!rows) throw new NotApplicable('NIL_BENCH_REPLAY is not a file of BFCL results.')
  const known = new Set(
    [set, suite === 'bfcl' ? exportedSet(settings) : undefined].flatMap(
      (one) => one?.questions.map(({ id }) => id) ?? [],
    ),
  )
  const results = resultsOf(rows)
  const mayBeBfcl = (id: string) =>
    suite === 'exported' && isSelected(settings, 'bfcl') && !id.startsWith('nil_')
  const stray = results.find(({ id }) => !known.has(id) && !mayBeBfcl(id))
  if (stray)
    throw new UsageError(
      printable(
        `${stray.where}: there is no question "${stray.id}". Only the seven pinned categories and an exported set are scored.`,
      ),
    )
  return new Map(results.map(({ id, result }) => [id, result]))
}

/** Registers BFCL's questions, or those of an exported set, in the current `describe`. */
export function callCases(suite: 'bfcl' | 'exported'): Promise<void> {
  return registerCases('calls', suite, async (settings) => {
    if (!isSelected(settings, suite)) return []
    const set = suite === 'bfcl' ? readBfcl(settings) : exportedSet(settings)
    if (!set && settings.suites)
      throw new UsageError('it needs a folder from `nil-bench export bfcl`. Set NIL_BENCH_BFCL_SET.')
    if (!set) return []
    const { callsSuite } = await import('@nil-bench/axes/calls')
    if (settings.replay)
      return [
        callsSuite(suite, set, { recorded: recordedFor(suite, set, settings, settings.replay) }, settings),
      ]
    if (settings.model.length === 0)
      throw new NotApplicable(
        'it scores a model. Set NIL_BENCH_MODEL, or NIL_BENCH_REPLAY for recorded results.',
      )
    return modelClients(settings).map((client) =>
      callsSuite(suite, set, { client, keep: transcriptsIn(settings.out) }, settings),
    )
  })
}
