import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { parseRow, parseRows, plural, readText, sum, UsageError, writeAtomically } from '@nil-bench/base'
import { assertKnownSchema, type Report, type Result, reportSchema } from '@nil-bench/core'
import { DEFAULT_BASELINE } from '@nil-bench/vitest/settings'
import { type Command, reportFolder } from '../command.ts'

function readReport(path: string): Report {
  const [row = { value: undefined, where: path }] = parseRows(readText(path), path)
  assertKnownSchema(row.value, path)
  return parseRow(reportSchema, row)
}

function assertAcceptable({ partial, verdict, results, reasons, unproven }: Report, source: string): void {
  if (partial)
    throw new UsageError(`${source} is the report of a partial run. Run without a filter or a shard first.`)
  if (unproven || verdict === 'inconclusive' || results.length === 0) {
    throw new UsageError(
      `${source} is of a run that did not show all that it should, which cannot be accepted. Mend this first: ${(unproven ?? reasons)[0]}`,
    )
  }
}

/** A filtered run leaves the full report in place, and writes its own below it. */
function assertIsLastRun({ time }: Report, folder: string): void {
  const partial = join(folder, 'partial', 'report.json')
  if (existsSync(partial) && readReport(partial).time.startedAt > time.startedAt) {
    throw new UsageError(
      `The last run was a partial one, and the full report is from an earlier run (${time.startedAt}). Run without a filter or a shard first, or accept the earlier run with --from ${join(folder, 'report.json')}.`,
    )
  }
}

/** Drops the bulky fields that no comparison reads, so that the baseline is easy to review. */
function forReview({ baseline: _comparison, ...result }: Result): Result {
  const findings = result.findings.map(({ check, level, fingerprint, message, calls, fences, extent }) => ({
    check,
    level,
    fingerprint,
    message,
    calls,
    fences,
    extent,
  }))
  return { ...result, findings, breakdown: {}, paired: {} }
}

export const baselineCommand: Command = {
  summary: 'Accept the last run’s leaks, refusals and findings, so that later runs fail only on new ones.',
  usage: 'baseline [options]',
  flags: {
    from: { value: '<folder>', help: 'the report folder (NIL_BENCH_OUT; default reports/latest)' },
    to: { value: '<file>', help: `the baseline (NIL_BENCH_BASELINE; default ${DEFAULT_BASELINE})` },
  },
  notes: 'Axes that the last run did not have are kept from the earlier baseline.',
  example: 'vitest run --project conformance; nil-bench baseline',
  async run({ text }) {
    const from = text('from') ?? reportFolder()
    const source = from.endsWith('.json') ? from : join(from, 'report.json')
    const report = readReport(source)
    assertAcceptable(report, source)
    if (source !== from) assertIsLastRun(report, from)
    const target = text('to') ?? (process.env.NIL_BENCH_BASELINE || DEFAULT_BASELINE)
    const others = existsSync(target)
      ? readReport(target).results.filter(
          ({ axis }) => !report.results.some((result) => result.axis === axis),
        )
      : []
    const results = [...others, ...report.results.map(forReview)]
    writeAtomically([[target, `${JSON.stringify({ ...report, results }, null, 2)}\n`]])
    const findings = sum(results.map((result) => result.findings.length))
    const cases = sum(results.map(({ misses }) => new Set(Object.values(misses).flat()).size))
    console.log(
      `Accepted ${plural(findings, 'finding')} and ${plural(cases, 'failing case')} in ${target}. Commit it.`,
    )
    if (target !== DEFAULT_BASELINE) console.log('Name it in the `baseline` option or NIL_BENCH_BASELINE.')
    return undefined
  },
}
