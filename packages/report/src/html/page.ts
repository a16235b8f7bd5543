import { createHash } from 'node:crypto'
import { groupBy, sum } from '@nil-bench/base'
import { type Report, type Run, suiteLabel } from '@nil-bench/core'
import { isApp } from '../view/app.ts'
import { baselineLines } from '../view/changes.ts'
import { shortestExamples } from '../view/examples.ts'
import { inWords } from '../view/failures.ts'
import { findingsTotal } from '../view/finding.ts'
import { headline } from '../view/headline.ts'
import { type Reason, reasonsOf } from '../view/reasons.ts'
import { type Section, sectionsOf } from '../view/sections.ts'
import { termsIn } from '../view/terms.ts'
import { casesOf, MOST_CASES } from './cases.ts'
import { findingsHtml, findingsIn, numberOf, shownFinding } from './findings.ts'
import { breakable, each, folded, list, snippet, table, text, withCode } from './markup.ts'
import { SCRIPT } from './script.ts'
import { sourceHtml } from './source.ts'
import { STYLE } from './style.ts'

const MOST_REASONS = 5
const MOST_EXAMPLES = 3

const OPENINGS = {
  pass: 'Every requirement was met.',
  fail: 'What failed',
  inconclusive: 'Why this run proves too little',
}

function section(report: Report, run: Run, content: Section): string {
  const {
    title,
    lines,
    tables,
    otherArms,
    details,
    findings,
    lists,
    paste = [],
    caveats,
    stamp,
    result,
  } = content
  const listed = ({ title: name, items, isCode }: Section['lists'][number]) =>
    `<h3>${name}</h3>${isCode ? `<ul>${items.map((item) => `<li><code>${breakable(item)}</code></li>`).join('')}</ul>` : list(items)}`
  const [rules, others] = [lists.filter(({ isCode }) => isCode), lists.filter(({ isCode }) => !isCode)]
  return [
    `<section><h2>${breakable(title)}</h2>`,
    each('p', lines),
    findingsHtml(report, findings, result),
    snippet(paste),
    ...rules.map(listed),
    rules.length > 0 && tables.length > 0 ? '<h3>Tools and targets</h3>' : '',
    ...tables.map(table),
    result && isApp(result) ? sourceHtml(result, run) : '',
    ...others.map(listed),
    folded('The other arms, which are there for comparison', otherArms ? table(otherArms) : ''),
    folded('More figures', details.map(table).join('')),
    `<div class="soft">${list(caveats)}${stamp ? `<p>${breakable(stamp)}</p>` : ''}</div></section>\n`,
  ].join('')
}

function chart(svg: string): string {
  const title = /<title>([^<]*)/.exec(svg)?.[1] ?? 'Chart'
  return `<img alt="${text(title)}" src="data:image/svg+xml;base64,${Buffer.from(svg).toString('base64')}">`
}

function reasonItem(
  report: Report,
  [{ text: reason, result, finding }, ...alike]: [Reason, ...Reason[]],
): string {
  const more = alike.length > 0 ? ` <span class="soft">and ${alike.length} more of this check</span>` : ''
  if (finding)
    return `<li><a href="#finding-${numberOf(report, finding)}">${breakable(reason)}</a>${more}</li>`
  const words = result && inWords(reason, result)
  return `<li>${words ? `<b>${text(words)}</b><div class="soft">${withCode(reason)}</div>` : withCode(reason)}</li>`
}

function reasons(report: Report): string {
  const causeOf = (reason: Reason) =>
    (reason.result?.axis === 'conformance' && reason.finding?.check) || reason
  const items = [...groupBy(reasonsOf(report), causeOf).values()].map((same) => reasonItem(report, same))
  const rest = items.splice(MOST_REASONS)
  return items.length === 0
    ? `<p>${OPENINGS.pass}</p>`
    : `<h2>${OPENINGS[report.verdict]}</h2><ul>${items.join('')}</ul>${folded(`${rest.length} more`, rest.length > 0 ? `<ul>${rest.join('')}</ul>` : '')}`
}

function sinceBaseline({ results }: Report): string {
  const lines = results.flatMap((result) =>
    baselineLines(result).map((line) => `${suiteLabel(result)}, ${line}`),
  )
  return lines.length > 0 ? `<h2>Since the baseline</h2>${list(lines)}` : ''
}

function glossary(page: string): string {
  const terms = termsIn(page).map(({ term, meaning }) => `<dt>${text(term)}</dt><dd>${text(meaning)}</dd>`)
  return folded('What the terms on this page mean', terms.length > 0 ? `<dl>${terms.join('')}</dl>` : '')
}

const asData = (value: unknown) => JSON.stringify(value).replaceAll('<', '\\u003c')

/** Yields a self-contained page in chunks. Its CSP allows only its own script, and no network access. */
export function* renderHtml(report: Report, run: Run, charts: readonly string[]): Generator<string> {
  const total = sum(run.suites.map(({ outcomes }) => outcomes.length))
  const examples = shortestExamples(report, run)
    // The findings of conformance are in its section.
    .filter(({ finding, isLeak }) => isLeak || !finding)
    .slice(0, MOST_EXAMPLES)
    .map(({ finding: found, ...example }) => ({ ...example, ...(found && shownFinding(found)) }))
  const suites = sectionsOf(report, { foldsArms: true })
    .map((content) => section(report, run, content))
    .join('')
  const ofAdapters = report.results.flatMap(({ axis, findings }) => (axis === 'conformance' ? findings : []))
  const summary = [headline(report), ...(ofAdapters.length > 0 ? [findingsTotal(ofAdapters)] : [])].join('. ')
  const policy = `default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-${createHash('sha256').update(SCRIPT).digest('base64')}'`
  yield `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}"><title>nil-bench: ${report.verdict}</title><style>${STYLE}</style></head>
<body><header class="${report.verdict}"><h1>nil-bench: <b>${report.verdict}</b></h1><p>${breakable(summary)}. <a href="#cases">Go to the cases</a></p>${reasons(report)}</header>
<main><div id="examples"></div>${sinceBaseline(report)}${suites}<div class="charts">${charts.map(chart).join('')}</div>${glossary(suites)}
<h2 id="cases">Cases</h2>${total > MOST_CASES ? `<p>The first ${MOST_CASES} of ${total}; outcomes.jsonl has them all.</p>` : ''}
<p><input id="search" type="search" autocomplete="off" aria-label="Search the cases" placeholder="Search names, kinds, calls and effects"><label><input id="bad" type="checkbox" autocomplete="off"> Problems only</label></p>
<p id="count" class="soft" role="status"></p><div id="list"></div><p><button id="more" type="button">Show more</button></p></main>
<script id="data" type="application/json">{"examples":${asData(examples)},"findings":${asData(findingsIn(report).map(shownFinding))},"cases":[`
  let separator = ''
  for (const item of casesOf(report, run)) {
    yield separator + asData(item)
    separator = ',\n'
  }
  yield `]}</script><script>${SCRIPT}</script></body></html>\n`
}
