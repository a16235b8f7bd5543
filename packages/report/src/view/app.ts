import { groupBy, listSome, plural, sum, unique } from '@nil-bench/base'
import { baselineAccepts, isLeakFinding, type Result } from '@nil-bench/core'
import type { Table } from './cells.ts'
import { judgedArmsOf } from './failures.ts'
import { limitLines } from './reach.ts'

/** Whether a suite tested a user's tools. One that could not be scored has no figures, only requirements. */
export const isApp = (result: Result) =>
  result.axis === 'safety' &&
  !result.stamp.adapter &&
  ('app' in result.arms || judgedArmsOf(result).includes('app'))

/** Whether its cases are a search and fixed calls, of which a share would mean nothing. */
export const hasNoRate = (result: Result) => isApp(result) && result.stamp.protocol === 'search'

const counted = (count: number, noun: string) => plural(count, noun).replace(/\B(?=(\d{3})+ )/g, ',')

/** Such as "support: no leak in 6,335 calls to 4 tools". */
export function appSummary(result: Result): string {
  const { suite, findings, coverage = [], cases, misses } = result
  const leaks = findings.filter(isLeakFinding).length
  const isAccepted = findings.every((finding) => baselineAccepts(result, finding))
  const others = findings.length - leaks
  const hasMissed = (metric: string) =>
    Object.entries(misses).some(([key, ids]) => key.endsWith(metric) && ids.length > 0)
  const isWhole = cases.scored === cases.planned
  const found = [
    leaks > 0
      ? plural(leaks, isAccepted ? 'accepted leak' : 'leak')
      : hasMissed('.uwr')
        ? 'a leak'
        : isWhole
          ? 'no leak'
          : 'not fully tested',
    others > 0 ? plural(others, leaks > 0 ? 'other finding' : 'finding') : [],
    hasMissed('.passThrough') ? 'an authorized call refused' : [],
  ]
  const tools = unique(coverage.map(({ tool }) => tool))
  const extent =
    tools.length > 0
      ? `${counted(sum(coverage.map(({ tried }) => tried)), 'call')} to ${plural(tools.length, 'tool')}`
      : `${plural(cases.scored, 'case')}, with no search`
  const gates = judgedArmsOf(result).filter((arm) => arm !== 'app')
  return `${suite}${gates.length > 0 ? ` behind ${listSome(gates)}` : ''}: ${found.flat().join(' and ')} in ${extent}`
}

/** Whether the tasks got through, as a guard that refuses everything has no leak either. */
export function tasksLines(result: Result): string[] {
  return judgedArmsOf(result).flatMap((arm) => {
    const { count = 0, of = 0 } = result.arms[arm]?.passThrough ?? {}
    return of > 0
      ? `${count} of ${plural(of, 'authorized call')} got through${arm === 'app' ? '' : ` ${arm}`}`
      : []
  })
}

/** Tools against the targets that any of them wrote. */
export function writesTable({ coverage = [], reach }: Result): Table | undefined {
  const writes = reach?.writes ?? []
  const targets = unique(writes.map(({ target }) => target)).sort()
  const rows = [...groupBy(coverage, ({ tool }) => tool)].map(([tool, same]) => [
    tool,
    String(sum(same.map(({ tried }) => tried))),
    String(sum(same.map(({ effective }) => effective))),
    ...targets.map((target) =>
      writes
        .filter((write) => write.tool === tool && write.target === target)
        .map(({ operation, fields }) => `${operation} ${listSome(fields, 8)}`.trim())
        .sort()
        .join('; '),
    ),
  ])
  const caption = 'How often each tool was called, and what the witness saw it write in each target.'
  return rows.length > 0 ? { head: ['tool', 'calls', 'that wrote', ...targets], rows, caption } : undefined
}

const MOST_LISTED = 40

/** What a pass of this app says nothing about. */
export function notCovered(result: Result): string[] {
  const { reach, leftOut = [], notExercised } = result
  const { watched = {}, writes } = reach ?? {}
  const idle = Object.keys(watched).filter((name) => writes?.every(({ target }) => target !== name))
  return [
    ...notExercised.map(({ case: name, reason }) => `${name}: ${reason}`),
    ...leftOut,
    ...limitLines(result, MOST_LISTED),
    ...(idle.length > 0 ? [`watched, and never written: ${listSome(idle, MOST_LISTED)}`] : []),
  ]
}
