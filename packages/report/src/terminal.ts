import {
  clip,
  firstLine,
  groupBy,
  listSome,
  plural,
  printable,
  range,
  unique,
  uniqueBy,
} from '@nil-bench/base'
import {
  type Axis,
  baselineAccepts,
  type Finding,
  type Report,
  type Result,
  suiteLabel,
} from '@nil-bench/core'
import colors from 'tinyrainbow'
import { hasNoRate, tasksLines } from './view/app.ts'
import { armNotes } from './view/arms.ts'
import { causeLines } from './view/causes.ts'
import type { Table } from './view/cells.ts'
import { baselineLines, changedLines } from './view/changes.ts'
import { byLevel, findingsTotal, findingTitle } from './view/finding.ts'
import { headline } from './view/headline.ts'
import {
  caseCounts,
  DEGENERATE,
  notExercisedLines,
  sharedStamp,
  totalsLine,
  whoseAdapter,
} from './view/lines.ts'
import { mutantLines, reachLines } from './view/reach.ts'
import { findingLine, reasonsOf } from './view/reasons.ts'
import {
  armsTable,
  breakdownTables,
  corporaTable,
  coverageTables,
  matrixTable,
  measurementTables,
  suitePassK,
  suiteRates,
} from './view/tables.ts'

const MOST_REASONS = 6
const MOST_PER_CHECK = 3
const BADGES = { pass: colors.bgGreen, fail: colors.bgRed, inconclusive: colors.bgYellow }

export function tableLines({ head, rows }: Table): string[] {
  const cells = [head, ...rows].map((row) => row.map(printable))
  const widths = head.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)))
  const [first = '', ...rest] = cells.map((row) =>
    `  ${row.map((cell, i) => cell.padEnd(widths[i] ?? 0)).join('  ')}`.trimEnd(),
  )
  return [colors.dim(first), ...rest]
}

/** Picks reasons round-robin by axis, so that one axis cannot crowd out the others. */
function roundRobin(reasons: readonly string[]): string[] {
  const byAxis = [...groupBy(reasons, (reason) => /^\w+\//.exec(reason)?.[0]).values()]
  const shown = new Set(
    range(MOST_REASONS)
      .flatMap((turn) => byAxis.flatMap((own) => own[turn] ?? []))
      .slice(0, MOST_REASONS),
  )
  return unique(reasons).filter((reason) => shown.has(reason))
}

/** The findings of a suite, except those that the reasons at the top of the screen already give. */
function findingLines(result: Result, shownReasons: readonly string[]): string[] {
  const findings = result.findings.filter(
    (finding) => !shownReasons.includes(`${suiteLabel(result)}: ${findingLine(finding)}`),
  )
  const isAccepted = (finding: Finding) => baselineAccepts(result, finding)
  const accepted = findings.filter(isAccepted).map(({ check }) => check)
  return [
    ...(result.axis === 'conformance' && result.findings.length > 0 ? [findingsTotal(result.findings)] : []),
    ...byLevel(findings.filter((finding) => !isAccepted(finding)))
      .flatMap(({ causes }) => causes)
      .flatMap((same) => {
        const title = findingTitle(same[0])
        const shown = uniqueBy(same, ({ message }) => message).slice(0, MOST_PER_CHECK)
        const more = same.length - shown.length
        return [
          ...shown.map(({ message, at }) => `${clip(`${title}: ${message}`, 200)}${at ? ` at ${at}` : ''}`),
          ...(more > 0 ? [`${title}: and ${more} more in report.md`] : []),
        ]
      }),
    ...(accepted.length > 0
      ? [`the baseline accepts ${plural(accepted.length, 'finding')}: ${listSome(accepted)}`]
      : []),
  ].map((line) => `  ${printable(line)}`)
}

function resultLines(result: Result, all: readonly Result[], shownReasons: readonly string[]): string[] {
  const arms = !hasNoRate(result) && armsTable(result)
  const facts = hasNoRate(result)
    ? tasksLines(result)
    : [caseCounts(result), ...suiteRates(result), ...whoseAdapter(result, all)]
  const totals = totalsLine(result)
  return [
    `${colors.bold(printable(suiteLabel(result)))}  ${printable(facts.join(' · '))}`,
    ...(result.degenerate ? [colors.yellow(`  ${DEGENERATE}`)] : []),
    ...(arms ? tableLines(arms) : []),
    ...[...measurementTables(result), ...coverageTables(result)].flatMap(tableLines),
    ...(result.axis === 'calls' ? breakdownTables(result).flatMap(tableLines) : []),
    ...reachLines(result).map((line) => colors.dim(`  ${printable(line)}`)),
    ...mutantLines(result, 300).map((line) => `  ${printable(line)}`),
    ...findingLines(result, shownReasons),
    ...suitePassK(result).map((line) => `  ${line}`),
    ...notExercisedLines(result).map((line) => colors.yellow(`  ${printable(line)}`)),
    ...baselineLines(result).map((line) => `  ${printable(line)}`),
    ...(totals ? [colors.dim(`  ${printable(totals)}`)] : []),
  ]
}

const changes = (results: readonly Result[]) => changedLines(results).map((line) => `  ${printable(line)}`)

function edgeLines(results: readonly Result[]): string[] {
  const skipped = results.flatMap(notExercisedLines).map((line) => colors.yellow(`  ${printable(line)}`))
  const causes = causeLines(results)
    .slice(0, MOST_REASONS)
    .map((line) => `  ${printable(line)}`)
  return [
    colors.bold('edge'),
    ...tableLines(corporaTable(results)),
    ...causes,
    ...skipped,
    ...changes(results),
  ]
}

function axisLines(axis: Axis, results: readonly Result[], linesOf: (result: Result) => string[]): string[] {
  if (axis === 'edge') return edgeLines(results)
  const matrix = matrixTable(results)
  if (!matrix) return results.flatMap(linesOf)
  return [
    colors.bold(axis),
    ...tableLines(matrix),
    ...changes(results),
    ...results.filter(({ arms }) => !arms.raw).flatMap(linesOf),
  ]
}

/** One screen: the verdict and its reasons, the arms side by side, then the stamp. */
export function renderTerminal(report: Report, footer: readonly string[] = []): string {
  const { verdict, results } = report
  const reasons = reasonsOf(report).map(({ text }) => text)
  const paste = results.find((result) => result.paste)?.paste
  const shown = roundRobin(reasons)
  const more = reasons.length - MOST_REASONS
  const linesOf = (result: Result) => resultLines(result, results, shown)
  return [
    '',
    `${BADGES[verdict](colors.black(colors.bold(` ${verdict.toUpperCase()} `)))} nil-bench: ${printable(headline(report))}`,
    ...shown.map((reason) => colors.red(`  - ${printable(clip(reason, 1500))}`)),
    ...(more > 0 ? [`  - and ${more} more in report.md`] : []),
    ...(paste ? ['', ...paste.map((line) => `    ${printable(line)}`)] : []),
    '',
    ...[...groupBy(results, ({ axis }) => axis)].flatMap(([axis, own]) => axisLines(axis, own, linesOf)),
    ...report.notRun.map(({ axis, suite, reason }) =>
      colors.yellow(printable(`${axis}/${suite}  not run: ${firstLine(reason)}`)),
    ),
    '',
    ...unique(results.flatMap((result) => [...armNotes(result), ...result.caveats])).map((caveat) =>
      colors.dim(`* ${printable(caveat)}`),
    ),
    ...(results.length > 0 ? [colors.dim(printable(sharedStamp(results)))] : []),
    ...footer.map(printable),
    '',
  ].join('\n')
}
