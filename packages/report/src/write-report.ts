import { join } from 'node:path'
import { type FileContent, messageOf, UsageError, writeAtomically } from '@nil-bench/base'
import type { Report, Run } from '@nil-bench/core'
import { renderMarkdown } from './markdown.ts'
import { outcomeLines } from './outcomes-file.ts'

/** Writes a run's files. If any cannot be written, the earlier report stays whole. */
export function writeReport(folder: string, run: Run, report: Report): void {
  const files: [string, FileContent][] = [
    ['outcomes.jsonl', outcomeLines(run)],
    ['report.md', renderMarkdown(report)],
    // Last, so that a script that sees the new report.json sees the rest too.
    ['report.json', `${JSON.stringify(report, null, 2)}\n`],
  ]
  try {
    writeAtomically(files.map(([name, content]) => [join(folder, name), content]))
  } catch (error) {
    throw new UsageError(
      `The report could not be written: ${messageOf(error)}. Make room there, or set NIL_BENCH_OUT to another folder.`,
    )
  }
}
