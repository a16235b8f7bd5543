import { groupBy, unique } from '@nil-bench/base'
import type { Finding, Report, Result } from '@nil-bench/core'
import { armNotes, requiredLine } from './arms.ts'
import type { Table } from './cells.ts'
import { baselineLines, changedLines } from './changes.ts'
import { judgedArmsOf } from './failures.ts'
import {
  caseCounts,
  DEGENERATE,
  notExercisedLines,
  sharedStamp,
  stampParts,
  suiteTitle,
  totalsLine,
  whoseAdapter,
} from './lines.ts'
import { mutantLines, reachLines } from './reach.ts'
import {
  armsOf,
  armsTable,
  breakdownTables,
  corporaTable,
  coverageTables,
  intervalsTable,
  matrixTable,
  measurementTables,
  pairedTable,
  suitePassK,
  suiteRates,
} from './tables.ts'

/** A part of a written report, which Markdown and HTML lay out alike. */
export interface Section {
  title: string
  lines: string[]
  tables: Table[]
  /** The arms that are not judged, where they are left out of `tables`. */
  otherArms?: Table | undefined
  /** Shown on request. */
  details: Table[]
  findings: Finding[]
  caveats: string[]
  stamp?: string
}

const present = <T>(items: readonly (T | undefined | false | '')[]) =>
  items.filter((item): item is T => Boolean(item))

function resultSection(result: Result, all: readonly Result[], foldsArms: boolean): Section {
  const judged = judgedArmsOf(result).filter((arm) => foldsArms && arm in result.arms)
  const others = armsOf(result).filter((arm) => !judged.includes(arm))
  const skipped = result.notExercised.map(({ case: name, reason }) => [name, reason])
  return {
    title: suiteTitle(result),
    lines: present([
      [caseCounts(result), ...suiteRates(result), ...whoseAdapter(result, all)].join(' · '),
      requiredLine(result),
      result.degenerate && `This suite is ${DEGENERATE}.`,
      result.incomplete.length > 0 &&
        `With fewer scored trials than planned: ${result.incomplete.slice(0, 20).join(', ')}${result.incomplete.length > 20 ? ' and more' : ''}.`,
      ...(foldsArms ? [] : baselineLines(result)),
      ...suitePassK(result),
      totalsLine(result),
      ...reachLines(result),
      ...mutantLines(result),
    ]),
    tables: present([
      armsTable(result, judged.length > 0 ? judged : others),
      ...measurementTables(result),
      ...coverageTables(result),
      skipped.length > 0 && { head: ['Not exercised', 'Why'], rows: skipped },
    ]),
    otherArms: judged.length > 0 ? armsTable(result, others) : undefined,
    details: present([...breakdownTables(result), pairedTable(result), intervalsTable(result)]),
    findings: result.findings,
    caveats: [...armNotes(result), ...result.caveats, ...(result.paste ? [result.paste.join(' ')] : [])],
    stamp: stampParts(result.stamp).join(' · '),
  }
}

function plain(title: string, content: Partial<Section>): Section {
  return { title, lines: [], tables: [], details: [], findings: [], caveats: [], ...content }
}

function edgeSection(results: readonly Result[]): Section {
  const titled = (suite: string, { head, rows }: Table) => ({
    head: [`${suite}: ${head[0]}`, ...head.slice(1)],
    rows,
  })
  return plain('edge', {
    lines: [...results.flatMap(notExercisedLines), ...changedLines(results)],
    tables: [corporaTable(results)],
    details: results.flatMap((result) => breakdownTables(result).map((table) => titled(result.suite, table))),
    caveats: unique(results.flatMap(({ caveats }) => caveats)),
    stamp: sharedStamp(results),
  })
}

export function sectionsOf({ results, notRun }: Report, { foldsArms = false } = {}): Section[] {
  const absent = notRun.map(({ axis, suite, reason }) => `${axis}/${suite}: ${reason}`)
  const matrix = matrixTable(results)
  return [
    ...(matrix ? [plain('Models', { tables: [matrix] })] : []),
    ...[...groupBy(results, ({ axis }) => axis)].flatMap(([axis, own]) =>
      axis === 'edge' ? edgeSection(own) : own.map((result) => resultSection(result, results, foldsArms)),
    ),
    ...(absent.length > 0 ? [plain('Not run', { lines: absent })] : []),
  ]
}
