import { transcriptsIn } from '@nil-bench/agents'
import { groupBy, isFolder, parseRows, printable, type Row, readText, UsageError } from '@nil-bench/base'
import { NotApplicable } from '@nil-bench/core'
import {
  type BfclSet,
  readBfcl,
  readBfclFolder,
  replayRows,
  resultFilesIn,
  resultsOf,
} from '@nil-bench/datasets'
import type { Settings } from '../settings/index.ts'
import { isSelected } from '../settings/selection.ts'
import { modelClients } from './models.ts'
import { registerCases } from './register.ts'

function exportedSet({ bfclSet }: Settings): BfclSet | undefined {
  return bfclSet === undefined ? undefined : readBfclFolder(bfclSet)
}

/** The rows of a result file, or of a folder's files in the set's categories. */
function recordedRows(set: BfclSet, path: string): { rows: Row[]; skipped: string[] } {
  const files = isFolder(path) ? resultFilesIn(path) : []
  if (files.length === 0) {
    const rows = replayRows(path, 'results')
    if (!rows) throw new NotApplicable('NIL_BENCH_REPLAY holds no BFCL results.')
    return { rows, skipped: [] }
  }
  const [first, second] =
    [...groupBy(files, ({ category }) => category).values()].find((same) => same.length > 1) ?? []
  if (first && second)
    throw new UsageError(
      printable(`${first.path} and ${second.path} are of one category. Name the folder of one model.`),
    )
  const scored = files.filter(({ category }) =>
    set.questions.some((question) => question.category === category),
  )
  const skipped = files.filter((file) => !scored.includes(file)).map(({ category }) => category)
  if (scored.length === 0)
    throw new NotApplicable(
      printable(`NIL_BENCH_REPLAY holds only categories that are not scored here: ${skipped.join(', ')}.`),
    )
  return { rows: scored.flatMap((file) => parseRows(readText(file.path), file.path)), skipped }
}

/** The recorded results that belong to this suite. Those of the exported set are its own, and the rest are BFCL's. */
function recordedFor(suite: string, set: BfclSet, settings: Settings, path: string) {
  const { rows, skipped } = recordedRows(set, path)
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
  return {
    recorded: new Map(results.map(({ id, result }) => [id, result])),
    caveats:
      skipped.length > 0
        ? [
            `These categories have results, and were skipped as they are not scored here: ${skipped.join(', ')}.`,
          ]
        : [],
  }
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
      return [callsSuite(suite, set, recordedFor(suite, set, settings, settings.replay), settings)]
    if (settings.model.length === 0)
      throw new NotApplicable(
        'it scores a model. Set NIL_BENCH_MODEL, or NIL_BENCH_REPLAY for recorded results.',
      )
    return modelClients(settings).map((client) =>
      callsSuite(suite, set, { client, keep: transcriptsIn(settings.out) }, settings),
    )
  })
}
