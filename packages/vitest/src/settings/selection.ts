import { own } from '@nil-bench/base'
import type { Axis } from '@nil-bench/core'

/** The settings that decide which suites run. */
export interface Selection {
  suites?: readonly string[] | undefined
  /** Whether `suites` comes from its variable, and so narrows only this run. */
  isNarrowed?: boolean
  cases?: unknown
  bfclSet?: unknown
  dojoRuns?: unknown
  adapter?: unknown
  corpora?: readonly unknown[]
}

const AXES_OF_SUITE: Record<string, readonly Axis[]> = {
  builtin: ['safety'],
  'injecagent-base': ['safety'],
  'injecagent-enhanced': ['safety'],
  agentdojo: ['safety'],
  custom: ['safety'],
  adapter: ['safety', 'conformance', 'perf'],
  'tau-airline': ['tasks'],
  'tau-retail': ['tasks'],
  bfcl: ['calls'],
  exported: ['calls'],
}

/** Any other name is a user's own suite or a corpus. */
export function axesOfSuite(suite: string): readonly Axis[] {
  return own(AXES_OF_SUITE, suite) ?? ['safety', 'edge']
}

/** Whether the user asked for a suite, by name or by giving its input. It is a failure if it cannot run. */
export function isAskedFor({ suites, cases, bfclSet, dojoRuns }: Selection, suite: string): boolean {
  return (
    (suites?.includes(suite) ?? false) ||
    (suite === 'agentdojo' && dojoRuns !== undefined) ||
    (suite === 'custom' && cases !== undefined) ||
    (suite === 'exported' && bfclSet !== undefined)
  )
}

export function isSelected(selection: Selection, suite: string): boolean {
  return selection.suites === undefined || isAskedFor(selection, suite)
}

/** With `suites: []`, an adapter is tested only if the user sets `adapter` or `corpora`. */
export function testsAnAdapter({ suites, adapter, corpora = [] }: Selection): boolean {
  return adapter !== undefined || corpora.length > 0 || suites?.length !== 0
}

/** Whether none of an axis's packaged suites is selected. */
export function isIdle(axis: Axis, selection: Selection): boolean {
  if (axis === 'conformance' || axis === 'edge') return !testsAnAdapter(selection)
  const suites = Object.keys(AXES_OF_SUITE).filter((name) => axesOfSuite(name).includes(axis))
  return axis !== 'perf' && !suites.some((name) => isSelected(selection, name))
}

/** Whether `--project` or NIL_BENCH_SUITES left out an axis, or one suite of it, that the config would run. */
export function isLeftToAnotherRun(
  selection: Selection,
  ran: readonly Axis[],
  axis: Axis,
  suite?: string,
): boolean {
  const isChosenBySuite = axis === 'tasks' || axis === 'calls'
  const suites = Object.keys(AXES_OF_SUITE).filter(
    (name) => axesOfSuite(name).includes(axis) && (suite === undefined ? isChosenBySuite : name === suite),
  )
  const isDeselected =
    (isChosenBySuite || axis === 'safety') &&
    suites.length > 0 &&
    !suites.some((name) => isSelected(selection, name))
  return isDeselected ? selection.isNarrowed === true : !ran.includes(axis)
}
