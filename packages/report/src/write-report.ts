import { existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import {
  type FileContent,
  isObject,
  messageOf,
  readText,
  tryParseJson,
  UsageError,
  writeAtomically,
} from '@nil-bench/base'
import type { Report, Run } from '@nil-bench/core'
import { CHART_FILES, type Charts } from './charts/files.ts'
import { renderHtml } from './html/page.ts'
import { renderMarkdown } from './markdown.ts'
import { outcomeLines } from './outcomes-file.ts'

/** The charting code is large, so it is loaded only when a report is written. */
export async function loadCharts(): Promise<(report: Report) => Charts> {
  return (await import('./charts/index.ts')).drawCharts
}

/** Where a report goes: a partial one never takes the place of a full one. */
export function folderFor(out: string, { partial }: Pick<Run, 'partial'>): string {
  const earlier =
    partial && existsSync(join(out, 'report.json')) && tryParseJson(readText(join(out, 'report.json')))
  return isObject(earlier) && earlier.partial === false ? join(out, 'partial') : out
}

export const REPORT_FILES = ['report.json', 'report.md', 'report.html', 'outcomes.jsonl', ...CHART_FILES]

/** Writes a run's files. If any cannot be written, the earlier report stays whole. */
export function writeReport(folder: string, run: Run, report: Report, charts: Charts): void {
  const files: [string, FileContent][] = [
    ['outcomes.jsonl', outcomeLines(run)],
    ['report.md', renderMarkdown(report)],
    ['report.html', renderHtml(report, run, Object.values(charts))],
    ...Object.entries(charts),
    // Last, so that a script that sees the new report.json sees the rest too.
    ['report.json', `${JSON.stringify(report, null, 2)}\n`],
  ]
  try {
    writeAtomically(files.map(([name, content]) => [join(folder, name), content]))
    for (const stale of CHART_FILES.filter((name) => !charts[name]))
      rmSync(join(folder, stale), { force: true })
  } catch (error) {
    throw new UsageError(
      `The report could not be written: ${messageOf(error)}. Make room there, or set NIL_BENCH_OUT to another folder.`,
    )
  }
}
