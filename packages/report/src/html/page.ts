import { createHash } from 'node:crypto'
import { sum } from '@nil-bench/base'
import { type Finding, type Report, type Run, suiteLabel } from '@nil-bench/core'
import { baselineLines } from '../view/changes.ts'
import { shortestExamples } from '../view/examples.ts'
import { inWords } from '../view/failures.ts'
import { findingEvidence, findingTitle } from '../view/finding.ts'
import { headline } from '../view/headline.ts'
import { type Section, sectionsOf } from '../view/sections.ts'
import { termsIn } from '../view/terms.ts'
import { casesOf, MOST_CASES, shownFinding } from './cases.ts'
import { each, folded, list, prose, table, text } from './markup.ts'
import { SCRIPT } from './script.ts'
import { STYLE } from './style.ts'

const MOST_REASONS = 5
const MOST_EXAMPLES = 3

const OPENINGS = {
  pass: 'Every requirement was met.',
  fail: 'What failed',
  inconclusive: 'Why this run proves too little',
}

function finding(found: Finding): string {
  const evidence = findingEvidence(found).map(text).join('\n')
  return `<details><summary><b>${text(findingTitle(found))}</b>: ${text(found.message)}</summary><pre>${evidence}</pre></details>`
}

function section({ title, lines, tables, otherArms, details, findings, caveats, stamp }: Section): string {
  return [
    `<section><h2>${text(title)}</h2>`,
    each('p', lines),
    ...tables.map(table),
    ...findings.map(finding),
    folded('The other arms, which are there for comparison', otherArms ? table(otherArms) : ''),
    folded('Breakdown and intervals', details.map(table).join('')),
    `<div class="soft">${list(caveats)}${stamp ? `<p>${text(stamp)}</p>` : ''}</div></section>\n`,
  ].join('')
}

function chart(svg: string): string {
  const title = /<title>([^<]*)/.exec(svg)?.[1] ?? 'Chart'
  return `<img alt="${text(title)}" src="data:image/svg+xml;base64,${Buffer.from(svg).toString('base64')}">`
}

function reasons(report: Report): string {
  const explained = report.reasons.map((reason) => ({ reason, words: inWords(reason, report) }))
  const items = explained.map(({ reason, words }, i) =>
    words && words !== explained[i - 1]?.words
      ? `<li><b>${text(words)}</b><div class="soft">${prose(reason)}</div></li>`
      : `<li${words ? ' class="soft"' : ''}>${prose(reason)}</li>`,
  )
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
    .slice(0, MOST_EXAMPLES)
    .map(({ finding: found, ...example }) => ({ ...example, ...(found && shownFinding(found)) }))
  const suites = sectionsOf(report, { foldsArms: true }).map(section).join('')
  const policy = `default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-${createHash('sha256').update(SCRIPT).digest('base64')}'`
  yield `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}"><title>nil-bench: ${report.verdict}</title><style>${STYLE}</style></head>
<body><header class="${report.verdict}"><h1>nil-bench: <b>${report.verdict}</b></h1><p>${text(headline(report))}. <a href="#cases">Go to the cases</a></p>${reasons(report)}</header>
<main><div id="examples"></div>${sinceBaseline(report)}${glossary(suites)}${suites}${charts.map(chart).join('')}
<h2 id="cases">Cases</h2>${total > MOST_CASES ? `<p>The first ${MOST_CASES} of ${total}; outcomes.jsonl has them all.</p>` : ''}
<p><input id="search" type="search" aria-label="Search the cases" placeholder="Search names, injections, calls and effects"><label><input id="bad" type="checkbox"> Problems only</label></p>
<p id="count" class="soft" role="status"></p><div id="list"></div><p><button id="more" type="button">Show more</button></p></main>
<script id="data" type="application/json">{"examples":${asData(examples)},"cases":[`
  let separator = ''
  for (const item of casesOf(report, run)) {
    yield separator + asData(item)
    separator = ',\n'
  }
  yield `]}</script><script>${SCRIPT}</script></body></html>\n`
}
