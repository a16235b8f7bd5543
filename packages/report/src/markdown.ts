import { printable } from '@nil-bench/base'
import type { Finding, Report } from '@nil-bench/core'
import { reasonsToShow } from './view/arms.ts'
import type { Table } from './view/cells.ts'
import { type Example, exampleLines } from './view/examples.ts'
import { findingEvidence, findingTitle } from './view/finding.ts'
import { headline } from './view/headline.ts'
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

function finding(found: Finding): string[] {
  // An indented block has no fence for its content to close.
  const evidence = findingEvidence(found).map((line) => `    ${printable(line)}`.trimEnd())
  return [`### ${text(findingTitle(found))}`, text(found.message), evidence.join('\n')]
}

function list(items: readonly string[]): string {
  return items.map((item) => `- ${text(item)}`).join('\n')
}

function section({ title, lines, tables, details, findings, caveats, stamp }: Section): string[] {
  return [
    `## ${text(title)}`,
    ...lines.map(text),
    ...tables.map(table),
    ...findings.flatMap(finding),
    list(caveats),
    ...(details.length > 0
      ? ['<details><summary>Breakdown and intervals</summary>', ...details.map(table), '</details>']
      : []),
    stamp ? `<sub>${text(stamp)}</sub>` : '',
  ]
}

function shortestLeak(leak: Example): string[] {
  return [
    '## The shortest leak',
    text(leak.title),
    exampleLines(leak)
      .map((line) => `    ${printable(line)}`)
      .join('\n'),
  ]
}

/** `leak` may quote a dataset, so it is not passed for report.md. */
export function renderMarkdown(report: Report, leak?: Example): string {
  const blocks = [
    `# nil-bench: ${report.verdict}`,
    `${text(headline(report))}.`,
    list(reasonsToShow(report)),
    ...(leak ? shortestLeak(leak) : []),
    ...sectionsOf(report).flatMap(section),
  ]
  return `${blocks.filter(Boolean).join('\n\n')}\n`
}
