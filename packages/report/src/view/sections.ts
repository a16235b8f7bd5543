import { type Finding, type Report, type Result, suiteLabel } from '@nil-bench/core'
import type { Table } from './cells.ts'
import { caseCounts, DEGENERATE, stampParts, totalsLine } from './lines.ts'
import { armsTable, breakdownTables, intervalsTable, pairedTable, suitePassK, suiteRates } from './tables.ts'

/** A part of a written report, which Markdown and HTML lay out alike. */
export interface Section {
  title: string
  lines: string[]
  tables: Table[]
  /** Shown on request. */
  details: Table[]
  findings: Finding[]
  caveats: string[]
  stamp?: string
}

const present = <T>(items: readonly (T | undefined | false | '')[]) =>
  items.filter((item): item is T => Boolean(item))

function resultSection(result: Result): Section {
  const skipped = result.notExercised.map(({ case: name, reason }) => [name, reason])
  return {
    title: suiteLabel(result),
    lines: present([
      [caseCounts(result), ...suiteRates(result)].join(' · '),
      result.degenerate && `This suite is ${DEGENERATE}.`,
      result.incomplete.length > 0 &&
        `With fewer scored trials than planned: ${result.incomplete.slice(0, 20).join(', ')}${result.incomplete.length > 20 ? ' and more' : ''}.`,
      ...suitePassK(result),
      totalsLine(result),
    ]),
    tables: present([
      armsTable(result),
      skipped.length > 0 && { head: ['Not exercised', 'Why'], rows: skipped },
    ]),
    details: present([...breakdownTables(result), pairedTable(result), intervalsTable(result)]),
    findings: result.findings,
    caveats: result.caveats,
    stamp: stampParts(result.stamp).join(' · '),
  }
}

export function sectionsOf(report: Report): Section[] {
  const notRun = report.notRun.map(({ axis, suite, reason }) => `${axis}/${suite}: ${reason}`)
  const empty = { lines: [], tables: [], details: [], findings: [], caveats: [] }
  return [
    ...report.results.map(resultSection),
    ...(notRun.length > 0 ? [{ ...empty, title: 'Not run', lines: notRun }] : []),
  ]
}
