import { relative } from 'node:path'
import { clip, firstLine, groupBy, plural, scrubError, uniqueBy } from '@nil-bench/base'
import {
  AXES,
  type Axis,
  fail,
  inconclusive,
  type NotRun,
  type Outcome,
  type Problem,
  type Run,
  suiteLabel,
} from '@nil-bench/core'
import type { TestCase, TestModule } from 'vitest/node'
import { type CaseMeta, notesSchema } from '../seam.ts'
import { joinParts, type Part } from './join-parts.ts'
import { outcomesIn, readMeta } from './records.ts'

export function axisOf({ project }: Pick<TestModule, 'project'>): Axis | undefined {
  return AXES.find((axis) => axis === project.name)
}

function gistOf(errors: readonly { message: string }[] | undefined): string {
  return clip(firstLine(scrubError(errors?.[0]?.message ?? '')), 300)
}

interface CaseTest {
  test: TestCase
  meta: CaseMeta
  outcomes: Outcome[]
}

/** A test's outcomes; `undefined` when a filter left it out. They are never inferred from pass or fail. */
function outcomesOf({ test, meta, outcomes }: CaseTest, isCutShort: boolean): Outcome[] | undefined {
  if (outcomes.length > 0) return outcomes
  const { state, errors } = test.result()
  if (state === 'skipped' && test.options.mode === 'skip' && !isCutShort) return undefined
  const reason =
    state === 'failed'
      ? `its test failed with: ${gistOf(errors)}`
      : state === 'passed'
        ? 'its test left no record'
        : 'its test did not finish'
  return [{ case: meta.case, trial: meta.trial, status: 'missing', reason }]
}

function readModule(module: TestModule, { root, isInterrupted, remembered }: RunFacts) {
  const file = relative(root, module.moduleId).replaceAll('\\', '/')
  const broken = [module, ...module.children.allSuites()].filter((suite) => suite.errors().length > 0)
  const problems = broken.map((suite) => fail(`${file} threw: ${gistOf(suite.errors())}`))
  const notRun: NotRun[] = []
  const cases: CaseTest[] = []
  const unreadable: string[] = []
  const lostCalls = new Map(module.meta().nilBenchCalls?.entries())
  for (const test of module.children.allTests()) {
    const record = test.meta().nilBench
    const { state, errors } = test.result()
    const meta = readMeta(record)
    const failed = () => problems.push(fail(`${file}: "${test.name}" failed: ${gistOf(errors)}`))
    lostCalls.delete(test.meta().nilBenchCall ?? -1)
    if (record === undefined) {
      if (state === 'failed') failed()
    } else if (!meta) unreadable.push(test.name)
    else if ('case' in meta) {
      const outcomes = outcomesIn(meta)
      cases.push({ test, meta, outcomes })
      if (meta.assertion)
        problems.push(
          fail(`${file}: "${test.name}" failed its check: ${gistOf([{ message: meta.assertion }])}`),
        )
      // Failed in a hook or a soft assertion, which the outcome does not record.
      else if (state === 'failed' && outcomes.length > 0 && !meta.isRed) failed()
    } else {
      notRun.push(meta.notRun)
      if (meta.failed)
        problems.push(
          fail(`${meta.notRun.axis}/${meta.notRun.suite} could not run: ${firstLine(meta.notRun.reason)}`),
        )
    }
  }
  // Report suites that never registered, unless the file threw, which already explains them.
  if (broken.every((suite) => /^No test (suite )?found/.test(suite.errors()[0]?.message ?? '')))
    for (const label of lostCalls.values())
      problems.push(
        fail(
          `${file}: ${label} did not run. Await its call, at the top of the file or in an async describe.`,
        ),
      )
  let isFiltered = false
  const parts = [...groupBy(cases, ({ meta }) => meta.suite).values()].flatMap((tests): Part[] => {
    const header = tests.find(({ meta }) => meta.header)?.meta.header
    if (!header) {
      unreadable.push(...tests.map(({ test }) => test.name))
      return []
    }
    const label = suiteLabel(header.plan)
    let filtered = 0
    const outcomes = (header.tests === 0 ? [] : tests).flatMap((one) => {
      const { size = 1, trial, case: id } = one.meta
      const key = `${label} ${size} ${trial} ${id}`
      const fresh = outcomesOf(one, isInterrupted || broken.length > 0)
      isFiltered ||= !fresh
      if (fresh) remembered?.set(key, fresh)
      const known = fresh ?? remembered?.get(key)
      if (!known) filtered += size
      return known ?? []
    })
    const [{ test, meta }] = tests
    const notes = notesSchema.safeParse(test.parent.meta().nilBenchNotes).data?.[meta.suite] ?? []
    return [{ ...header, outcomes, notes, filtered }]
  })
  if (unreadable.length > 0) {
    problems.push(
      inconclusive(
        `${file}: ${plural(unreadable.length, 'record')} could not be read, the first on "${unreadable[0]}".`,
      ),
    )
  }
  if (module.state() === 'queued' || module.state() === 'pending')
    problems.push(inconclusive(`${file} did not finish.`))
  return { parts, notRun, problems, isFiltered }
}

export interface RunFacts {
  root: string
  time: Run['time']
  isInterrupted: boolean
  /** Whether whole files were left out. */
  isFiltered: boolean
  isOneShard: boolean
  /** Axes that were chosen and had nothing to run. A baseline may still expect their suites. */
  idleAxes: readonly Axis[]
  /** In watch mode, each test's latest outcomes: rerunning one test wipes those of its siblings. */
  remembered?: Map<string, Outcome[]> | undefined
  unhandledErrors: readonly { message: string }[]
}

/** Builds a run from vitest's results, recording anything missing or unreadable as a problem. */
export function collectRun(modules: readonly TestModule[], facts: RunFacts): Run {
  const read = modules.map((module) => readModule(module, facts))
  const parts = read.flatMap(({ parts }) => parts)
  const problems: Problem[] = read.flatMap(({ problems }) => problems)
  if (facts.isInterrupted) problems.push(inconclusive('The run was interrupted.'))
  if (facts.unhandledErrors.length > 0) {
    problems.push(inconclusive(`vitest caught an unhandled error: ${gistOf(facts.unhandledErrors)}`))
  }
  const joined = joinParts(parts, facts.isOneShard)
  // Every shard says which suites it could not run.
  const distinct = <T>(items: readonly T[]) => uniqueBy(items, (item) => JSON.stringify(item))
  return {
    time: facts.time,
    partial:
      facts.isFiltered ||
      facts.isInterrupted ||
      facts.isOneShard ||
      read.some(({ isFiltered }) => isFiltered),
    axes: AXES.filter(
      (axis) => facts.idleAxes.includes(axis) || modules.some((module) => axisOf(module) === axis),
    ),
    problems: distinct([...problems, ...joined.problems]),
    notRun: distinct(read.flatMap(({ notRun }) => notRun)).sort(
      (a, b) => AXES.indexOf(a.axis) - AXES.indexOf(b.axis),
    ),
    suites: joined.suites,
  }
}
