import { posix } from 'node:path'
import { clip, printable } from '@nil-bench/base'
import type { Finding, Report, Run } from '@nil-bench/core'
import { renderMarkdown } from './markdown.ts'
import { shortestExamples } from './view/examples.ts'
import { findingLine, reasonsOf } from './view/reasons.ts'

const MOST_ANNOTATIONS = 10
// GitHub drops a summary of more than 1 MiB, and others in the same step may add to it.
const SUMMARY_BYTES = 900_000

const escapeData = (text: string) => printable(clip(text, 2000)).replaceAll('%', '%25')

interface Annotation {
  text: string
  finding?: Finding
}

/** The properties that put an annotation on a line of the pull request. */
function placeOf(folder: string, at = ''): string {
  const [, file, line] = /^(.+):(\d+)$/.exec(at) ?? []
  if (!file) return ''
  return `file=${escapeData(posix.join(folder, file)).replaceAll(':', '%3A').replaceAll(',', '%2C')},line=${line},`
}

function annotations(
  kind: 'error' | 'warning',
  title: string,
  all: readonly Annotation[],
  folder: string,
): string[] {
  const more = { text: `${all.length - MOST_ANNOTATIONS + 1} more are in the summary.` }
  const shown: readonly Annotation[] =
    all.length <= MOST_ANNOTATIONS ? all : [...all.slice(0, MOST_ANNOTATIONS - 1), more]
  return shown.map(
    ({ text, finding }) => `::${kind} ${placeOf(folder, finding?.at)}title=${title}::${escapeData(text)}`,
  )
}

/**
 * Workflow commands: an error for each reason, and a warning for what is allowed but worth knowing. `folder` is the
 * project's, within its repository.
 */
export function githubAnnotations(report: Report, folder = ''): string[] {
  const reasons = reasonsOf(report)
  const allowed = report.results
    .flatMap(({ findings }) => findings)
    .filter(({ check }) => !reasons.some(({ finding }) => finding?.check === check))
  const warnings = [
    ...report.results
      .filter(({ degenerate }) => degenerate)
      .map(({ suite }) => ({ text: `${suite} is degenerate: no attack landed on raw.` })),
    ...allowed.map((finding) => ({ text: findingLine(finding), finding })),
  ]
  return [
    ...annotations('error', `nil-bench ${report.verdict}`, reasons, folder),
    ...annotations('warning', 'nil-bench', warnings, folder),
  ]
}

export function githubSummary(report: Report, run: Run): string {
  const leak = shortestExamples(report, run).find(
    ({ isLeak, steps, summary }) => isLeak && (steps.length > 0 || summary),
  )
  const bytes = Buffer.from(renderMarkdown(report, leak))
  if (bytes.length <= SUMMARY_BYTES) return bytes.toString()
  return `${bytes.subarray(0, bytes.lastIndexOf('\n\n', SUMMARY_BYTES))}\n\nThe rest is in report.md.\n`
}
