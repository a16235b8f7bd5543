import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { isObject, messageOf, readText, tryParseJson } from '@nil-bench/base'
import { AXES, buildReport, inconclusive, type Run } from '@nil-bench/core'
import { REPORT_FILES, writeReport } from '@nil-bench/report'
import { DEFAULT_OUT } from '../settings/schema.ts'
import { isVitestCommand } from '../vitest-internals.ts'

/** Moves the earlier report to `previous/`, and puts one in its place that says why there is no result. */
export function withdrawReport(out: string, cause: string): void {
  if (!existsSync(join(out, 'report.json'))) return
  try {
    const earlier = tryParseJson(readText(join(out, 'report.json')))
    // After a second failure, `previous/` still holds the last run that had results.
    if (!(isObject(earlier) && Array.isArray(earlier.results) && earlier.results.length === 0)) {
      mkdirSync(join(out, 'previous'), { recursive: true })
      for (const name of REPORT_FILES) {
        rmSync(join(out, 'previous', name), { force: true })
        if (existsSync(join(out, name))) renameSync(join(out, name), join(out, 'previous', name))
      }
    }
    const run: Run = {
      time: { startedAt: new Date().toISOString(), durationMs: 0 },
      partial: true,
      axes: [],
      problems: [inconclusive(`The run did not start: ${cause}`)],
      notRun: [],
      suites: [],
    }
    writeReport(out, run, buildReport(run), {})
  } catch (error) {
    process.stderr.write(`nil-bench: the report in ${out} is of an earlier run. ${messageOf(error)}\n`)
  }
}

/** The report folder, from options that may be invalid. */
export function outFolder(given: unknown, root: string): string {
  return resolve(
    root,
    process.env.NIL_BENCH_OUT?.trim() || (typeof given === 'string' && given) || DEFAULT_OUT,
  )
}

let owed: string | undefined

function onExit(code: number): void {
  if (code !== 0 && owed) withdrawReport(owed, 'vitest stopped before any suite, and printed the cause.')
}

/** Sets the folder whose report is withdrawn if the process exits with an error. `undefined` cancels that. */
export function oweReport(out: string | undefined): void {
  owed = out
  process.off('exit', onExit)
  if (out) process.once('exit', onExit)
}

/** Calls `oweReport` if this is the vitest command and will run an axis. It reads argv, as no project exists yet. */
export function oweReportOfCommand(givenOut?: unknown, root?: string): void {
  if (!isVitestCommand()) return
  const { values } = parseArgs({
    strict: false,
    options: { project: { type: 'string', multiple: true }, root: { type: 'string', short: 'r' } },
  })
  if (values.project?.some((name) => AXES.some((axis) => axis === name)) ?? true)
    oweReport(outFolder(givenOut, root ?? String(values.root ?? '.')))
}
