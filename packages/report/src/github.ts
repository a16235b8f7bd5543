import { clip, printable } from '@nil-bench/base'
import { findingReason, type Report, type Run } from '@nil-bench/core'
import { renderMarkdown } from './markdown.ts'
import { shortestExamples } from './view/examples.ts'

const MOST_ANNOTATIONS = 10
// GitHub drops a summary of more than 1 MiB, and others in the same step may add to it.
const SUMMARY_BYTES = 900_000

const escapeData = (text: string) => printable(clip(text, 2000)).replaceAll('%', '%25')

function annotations(kind: 'error' | 'warning', title: string, messages: readonly string[]): string[] {
  const fits = messages.length <= MOST_ANNOTATIONS
  const shown = fits
    ? messages
    : [
        ...messages.slice(0, MOST_ANNOTATIONS - 1),
        `${messages.length - MOST_ANNOTATIONS + 1} more are in the summary.`,
      ]
  return shown.map((message) => `::${kind} title=${title}::${escapeData(message)}`)
}

/** Workflow commands: an error for each reason, and a warning for what is allowed but worth knowing. */
export function githubAnnotations({ verdict, reasons, results }: Report): string[] {
  const allowed = results
    .flatMap(({ findings }) => findings)
    .filter(({ check }) => !reasons.some((reason) => reason.includes(` finding ${check}:`)))
  const warnings = [
    ...results
      .filter(({ degenerate }) => degenerate)
      .map(({ suite }) => `${suite} is degenerate: no attack landed on raw.`),
    ...allowed.map(findingReason),
  ]
  return [
    ...annotations('error', `nil-bench ${verdict}`, reasons),
    ...annotations('warning', 'nil-bench', warnings),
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
