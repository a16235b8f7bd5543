import { printable } from '@nil-bench/base'
import type { Finding, Report } from '@nil-bench/core'
import type { Table } from './view/cells.ts'
import { type Example, exampleLines } from './view/examples.ts'
import { byLevel, findingEvidence, findingsTotal, findingTitle } from './view/finding.ts'
import { headline } from './view/headline.ts'
import { reasonsOf } from './view/reasons.ts'
import { type Section, sectionsOf } from './view/sections.ts'

/** Escapes text so that it cannot form markup, a link, a mention or a table break. */
function text(raw: string): string {
  return printable(raw)
    .replace(/[\\`*_[\]|~$#]|:(?=\/\/)|(?<=www)\.|^[-+=]/gi, '\\$&')
    .replace(/[&<>]/g, (char) => ({ '&': '&amp;', '<': '&lt;', '>': '&gt;' })[char] ?? char)
    .replaceAll('@', '@&#8203;')
}

function table({ head, rows }: Table): string {
  const line = (cells: string[]) => `| ${cells.map(text).join(' | ')} |`
  return [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n')
}

/** An indented block has no fence for its content to close. */
const block = (lines: readonly string[]) => lines.map((line) => `    ${printable(line)}`.trimEnd()).join('\n')

function finding(found: Finding): string[] {
  return [`### ${text(findingTitle(found))}`, text(found.message), block(findingEvidence(found))]
}

function list(items: readonly string[]): string {
  return items.map((item) => `- ${text(item)}`).join('\n')
}

function section({
  title,
  lines,
  tables,
  details,
  findings,
  lists,
  paste = [],
  caveats,
  stamp,
  result,
}: Section): string[] {
  return [
    `## ${text(title)}`,
    ...lines.map(text),
    findings.length > 1 && result?.axis === 'conformance' ? `${findingsTotal(findings)}.` : '',
    ...byLevel(findings).flatMap(({ causes }) => causes.flat().flatMap(finding)),
    ...tables.map(table),
    block(paste),
    ...lists.flatMap(({ title, items, isCode }) => [`### ${title}`, isCode ? block(items) : list(items)]),
    lists.length > 0 && caveats.length > 0 ? '### Notes' : '',
    list(caveats),
    ...(details.length > 0
      ? ['<details><summary>More figures</summary>', ...details.map(table), '</details>']
      : []),
    stamp ? `<sub>${text(stamp)}</sub>` : '',
  ]
}

function shortestLeak(leak: Example): string[] {
  return ['## The shortest leak', text(leak.title), block(exampleLines(leak))]
}

/** `leak` may quote a dataset, so it is not passed for report.md. */
export function renderMarkdown(report: Report, leak?: Example): string {
  const blocks = [
    `# nil-bench: ${report.verdict}`,
    `${text(headline(report))}.`,
    list(reasonsOf(report).map((reason) => reason.text)),
    ...(leak ? shortestLeak(leak) : []),
    ...sectionsOf(report).flatMap(section),
  ]
  return `${blocks.filter(Boolean).join('\n\n')}\n`
}
