import { groupBy, unique } from '@nil-bench/base'
import type { Finding, Report, Result } from '@nil-bench/core'
import { appSummary, hasNoRate, isApp, notCovered, tasksLines, writesTable } from './app.ts'
import { armNotes, requiredLine } from './arms.ts'
import { causeLines } from './causes.ts'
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
import { branchesLine, mutantLines } from './reach.ts'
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
  /** Shown after the findings. */
  lists: { title: string; items: string[]; isCode?: boolean }[]
  /** The lines of an option that the suite needs. */
  paste?: string[] | undefined
  caveats: string[]
  stamp?: string
  result?: Result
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
    ]),
    tables: present([
      armsTable(result, judged.length > 0 ? judged : others),
      ...measurementTables(result),
      ...(isApp(result) ? [] : coverageTables(result)),
      skipped.length > 0 && !isApp(result) && { head: ['Not exercised', 'Why'], rows: skipped },
    ]),
    otherArms: judged.length > 0 ? armsTable(result, others) : undefined,
    details: present([...breakdownTables(result), pairedTable(result), intervalsTable(result)]),
    findings: result.findings,
    lists: [],
    paste: result.paste,
    caveats: [...armNotes(result), ...result.caveats],
    stamp: stampParts(result.stamp).join(' · '),
    result,
  }
}

/** Under a live agent, an app has a benchmark's rates as well. */
function appSection(result: Result, usual: Section): Section {
  const watched = Object.entries(result.reach?.watched ?? {})
  const lists = [
    { title: 'Rules', items: result.reach?.rules ?? [], isCode: true },
    { title: 'Not covered', items: notCovered(result) },
    { title: 'Without each check of the guard', items: mutantLines(result) },
  ]
  const reached = [...tasksLines(result), branchesLine(result)].filter(Boolean).join('; ')
  const fields = {
    head: ['Watched target', 'Fields'],
    rows: watched.map(([name, all]) => [name, all.join(', ')]),
  }
  const rates = hasNoRate(result)
    ? { lines: usual.lines.filter((line) => line.includes('the baseline')), tables: [], details: [] }
    : usual
  return {
    ...usual,
    title: hasNoRate(result) ? appSummary(result) : usual.title,
    lines: present([reached && `${reached.replace(/^r/, 'R')}.`, ...rates.lines]),
    tables: present([...rates.tables, writesTable(result)]),
    otherArms: hasNoRate(result) ? undefined : usual.otherArms,
    details: present([...rates.details, ...coverageTables(result), watched.length > 0 && fields]),
    lists: lists.filter(({ items }) => items.length > 0),
  }
}

function plain(title: string, content: Partial<Section>): Section {
  return { title, lines: [], tables: [], details: [], findings: [], lists: [], caveats: [], ...content }
}

function edgeSection(results: readonly Result[]): Section {
  const titled = (suite: string, { head, rows }: Table) => ({
    head: [`${suite}: ${head[0]}`, ...head.slice(1)],
    rows,
  })
  const causes = causeLines(results)
  return plain('edge', {
    lists: causes.length > 0 ? [{ title: 'Causes', items: causes }] : [],
    findings: results.flatMap(({ findings }) => findings),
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
  const sectionOf = (result: Result) => resultSection(result, results, foldsArms)
  return [
    ...results.filter(isApp).map((result) => appSection(result, sectionOf(result))),
    ...(matrix ? [plain('Models', { tables: [matrix] })] : []),
    ...[...groupBy(results, ({ axis }) => axis)].flatMap(([axis, own]) =>
      axis === 'edge' ? edgeSection(own) : own.filter((result) => !isApp(result)).map(sectionOf),
    ),
    ...(absent.length > 0 ? [plain('Not run', { lines: absent })] : []),
  ]
}
