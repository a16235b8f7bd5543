import { memoize, plural } from '@nil-bench/base'
import { baselineAccepts, type Finding, isLeakFinding, type Report, type Result } from '@nil-bench/core'
import { isApp } from '../view/app.ts'
import { byLevel, findingEvidence, findingsTotal, findingTitle } from '../view/finding.ts'
import { breakable, folded, text, withCode } from './markup.ts'

/** Past this many, findings are folded. */
const MOST_OPEN = 8

export const findingsIn = memoize(({ results }: Report) => results.flatMap(({ findings }) => findings))

/** A finding's number on the page, which its link and its data go by. */
export const numberOf = (report: Report, finding: Finding) => findingsIn(report).indexOf(finding) + 1

/** What the page's script draws of a finding. Steps take the place of the same calls as text. */
export function shownFinding(found: Finding) {
  const { message, steps, sequence, expected, observed, variants, regression, replay, curl } = found
  const snippets = [
    ['To keep it as a test, add this to the suite', regression],
    ['To run it again', replay ? [replay] : undefined],
    ['To see it with curl alone', curl],
  ] as const
  return {
    message,
    steps,
    evidence: findingEvidence({ variants, ...(!steps && { sequence, expected, observed }) }).join('\n'),
    snippets: snippets.flatMap(([label, lines]) => (lines?.length ? { label, code: lines.join('\n') } : [])),
  }
}

function card(
  report: Report,
  result: Result | undefined,
  found: Finding,
  isOpen: boolean,
  lead = '',
): string {
  const number = numberOf(report, found)
  const facts = [
    found.at ? `<code>${breakable(found.at)}</code>` : [],
    result && baselineAccepts(result, found) ? '<span class="tolerated">accepted by the baseline</span>' : [],
    `<a href="#finding-${number}">link</a>`,
  ]
  return `<details class="finding" id="finding-${number}"${isOpen ? ' open' : ''}><summary>${lead}${breakable(found.message)}</summary><p class="soft">${facts.flat().join(' · ')}</p><div data-finding="${number}"></div></details>`
}

function appFindings(report: Report, result: Result): string {
  const sorted = byLevel(result.findings).flatMap(({ causes }) => causes.flat())
  return sorted
    .map((found, i) => {
      const kind = isLeakFinding(found)
        ? found.check === 'app.leak'
          ? 'leak'
          : 'disclosure'
        : findingTitle(found)
      const lead = `<b class="failed">${i + 1} of ${sorted.length}, ${text(kind)}:</b> `
      return card(report, result, found, i < MOST_OPEN, lead)
    })
    .join('')
}

/** An app's findings one by one, and any others by level and cause. */
export function findingsHtml(
  report: Report,
  findings: readonly Finding[],
  result: Result | undefined,
): string {
  if (findings.length === 0) return ''
  if (result && isApp(result)) return appFindings(report, result)
  const cause = ([first, ...rest]: readonly [Finding, ...Finding[]]) =>
    `<h4>${text(findingTitle(first).replace(/^\w+ /, ''))} <span class="soft">${plural(rest.length + 1, 'finding')}</span></h4>` +
    card(report, result, first, findings.length <= MOST_OPEN) +
    folded(
      `${rest.length} more of this check`,
      rest.map((found) => card(report, result, found, false)).join(''),
    )
  const levels = byLevel(findings).map(
    ({ level, meaning, count, causes }) =>
      `<h3>${level}: ${plural(count, 'finding')}</h3><p class="soft">${withCode(meaning)}</p>${causes.map(cause).join('')}`,
  )
  return `<p><b>${findingsTotal(findings)}.</b></p>${levels.join('')}`
}
