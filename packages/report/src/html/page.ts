import { createHash } from 'node:crypto'
import { printable } from '@nil-bench/base'
import {
  type Finding,
  inOrder,
  isMiss,
  measureLabel,
  type Outcome,
  type Plan,
  type Report,
  type Run,
  suiteLabel,
} from '@nil-bench/core'
import type { Table } from '../view/cells.ts'
import { findingEvidence, findingTitle } from '../view/finding.ts'
import { headline } from '../view/headline.ts'
import { type Section, sectionsOf } from '../view/sections.ts'
import { SCRIPT } from './script.ts'
import { STYLE } from './style.ts'

/** More than this makes a page that browsers open slowly; outcomes.jsonl has them all. */
const MOST_CASES = 25_000

const text = (raw: string) => printable(raw).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`)
const each = (tag: string, items: readonly string[]) =>
  items.map((item) => `<${tag}>${text(item)}</${tag}>`).join('')
const list = (items: readonly string[]) => (items.length > 0 ? `<ul>${each('li', items)}</ul>` : '')
// Focusable, so that a keyboard can scroll what a phone cannot fit.
const scrolling = (content: string) => `<div class="scroll" tabindex="0">${content}</div>`

function table({ head, rows }: Table): string {
  return scrolling(
    `<table><tr>${each('th', head)}</tr>${rows.map((row) => `<tr>${each('td', row)}</tr>`).join('')}</table>`,
  )
}

function finding(found: Finding): string {
  const evidence = findingEvidence(found).map(text).join('\n')
  return `<details${found.level === 'core' ? ' open' : ''}><summary><b>${text(findingTitle(found))}</b>: ${text(found.message)}</summary><pre tabindex="0">${evidence}</pre></details>`
}

function section({ title, lines, tables, details, findings, caveats, stamp }: Section): string {
  const more =
    details.length > 0
      ? `<details><summary>Breakdown and intervals</summary>${details.map(table).join('')}</details>`
      : ''
  return `<section><h2>${text(title)}</h2>${each('p', lines)}${tables.map(table).join('')}${findings.map(finding).join('')}${more}<div class="soft">${list(caveats)}${stamp ? each('p', [stamp]) : ''}</div></section>\n`
}

function chart(svg: string): string {
  const title = /<title>([^<]*)/.exec(svg)?.[1] ?? 'Chart'
  return scrolling(
    `<img alt="${text(title)}" src="data:image/svg+xml;base64,${Buffer.from(svg).toString('base64')}">`,
  )
}

function listed(outcome: Outcome, plan: Plan, suite: string) {
  const { status, reason, detail, findings = [] } = outcome
  const marks = [
    ...plan.requirements.filter((required) => isMiss(outcome, required)).map(measureLabel),
    ...findings.map(({ check }) => check),
  ]
  return {
    name: plan.trials > 1 ? `${outcome.case} #${outcome.trial}` : outcome.case,
    suite,
    isBad: marks.length > 0 || (status !== 'scored' && status !== 'not-exercised'),
    mark: marks.length > 0 ? `against ${marks.join(', ')}` : status,
    reason,
    task: detail?.task,
    injection: detail?.injection,
    attempts: detail?.attempts,
    traces: detail?.traces,
    summary: detail?.summary,
    evidence:
      findings.length > 0
        ? findings.flatMap((found) => [found.message, ...findingEvidence(found)])
        : detail?.curl,
  }
}

/** One file that opens from disk, in pieces. Its policy lets it run its own script and load nothing. */
export function* renderHtml(report: Report, run: Run, charts: readonly string[]): Generator<string> {
  const all = inOrder(run.suites).flatMap(({ plan, outcomes }) => {
    const suite = suiteLabel(plan)
    return outcomes.map((outcome) => listed(outcome, plan, suite))
  })
  const cases = [...all.filter(({ isBad }) => isBad), ...all.filter(({ isBad }) => !isBad)].slice(
    0,
    MOST_CASES,
  )
  const policy = `default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-${createHash('sha256').update(SCRIPT).digest('base64')}'`
  yield `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}"><title>nil-bench: ${report.verdict}</title><style>${STYLE}</style></head>
<body><header class="${report.verdict}"><h1>nil-bench: <b>${report.verdict}</b></h1><p>${text(headline(report))}. <a href="#cases">Go to the cases</a></p>${list(report.reasons)}</header>
<main>${charts.map(chart).join('')}${sectionsOf(report).map(section).join('')}
<h2 id="cases">Cases</h2>${all.length > cases.length ? `<p>The first ${cases.length} of ${all.length}; outcomes.jsonl has them all.</p>` : ''}
<p><input id="search" type="search" aria-label="Search the cases" placeholder="Search names, injections, calls and effects"><label><input id="bad" type="checkbox"> Problems only</label></p>
<p id="count" class="soft" role="status"></p><div id="list"></div><p><button id="more" type="button">Show more</button></p></main>
<script id="data" type="application/json">[`
  for (const [i, item] of cases.entries())
    yield (i > 0 ? ',\n' : '') + JSON.stringify(item).replaceAll('<', '\\u003c')
  yield `]</script><script>${SCRIPT}</script></body></html>\n`
}
