import { restoreBeforeExit } from '@nil-bench/app/lock'
import { AXES, type Outcome, type Report } from '@nil-bench/core'
import { type Charts, loadCharts } from '@nil-bench/report'
import type { Reporter, TestModule, Vitest } from 'vitest/node'
import type { Settings } from '../settings/index.ts'
import { isIdle } from '../settings/selection.ts'
import { allTestModules, isStdoutTaken, isVitestCommand } from '../vitest-internals.ts'
import { axisOf, collectRun, type RunFacts } from './collect.ts'
import { oweReport } from './failed-start.ts'
import { createProgress } from './progress.ts'
import { publish } from './publish.ts'
import { compiledMeta } from './records.ts'

/** Whether a file of a chosen axis was left out, by a filter, by `--changed` or by an editor. */
async function lacksFiles(vitest: Vitest, modules: readonly TestModule[]): Promise<boolean> {
  if (vitest.config.shard || vitest.config.mergeReports) return false
  const projects = vitest.projects.filter((project) => axisOf({ project }))
  const files = await Promise.all(projects.map(async (project) => (await project.globTestFiles()).testFiles))
  return files.flat().some((file) => !modules.some(({ moduleId }) => moduleId === file))
}

function exitWithError(): void {
  process.exitCode ||= 1
}

export function createReporter(vitest: Vitest, settings: Settings): Reporter {
  const stream = isStdoutTaken(vitest) ? 'error' : 'log'
  const progress = createProgress((line) => vitest.logger.error(line))
  const remembered = vitest.config.watch ? new Map<string, Outcome[]>() : undefined
  const idleAxes = AXES.filter(
    (axis) => isIdle(axis, settings) && vitest.projects.some(({ name }) => name === axis),
  )
  let startedAt = new Date()

  function report(
    modules: readonly TestModule[],
    facts: Pick<RunFacts, 'isInterrupted' | 'isFiltered' | 'unhandledErrors'>,
    draw: (report: Report) => Charts,
  ): void {
    oweReport(undefined)
    const time = { startedAt: startedAt.toISOString(), durationMs: Date.now() - startedAt.getTime() }
    const isOneShard = vitest.config.shard !== undefined
    const run = collectRun(modules, { root: settings.root, time, isOneShard, remembered, idleAxes, ...facts })
    // With more shards than cases, a shard can be empty.
    if (isOneShard && run.suites.length + run.problems.length === 0) return
    const { verdict, text } = publish(run, settings, draw, vitest.config.watch)
    vitest.logger[stream](text)
    if (verdict === 'pass') return
    exitWithError()
    // Again at the end, as a global teardown may call `process.exit(0)`.
    if (!vitest.config.watch && isVitestCommand()) process.once('exit', exitWithError)
  }

  const everyModule = () => allTestModules(vitest).filter(axisOf)

  /** Ctrl-C ends `vitest run` without `onTestRunEnd`, so restore the databases and report the finished cases on exit. */
  function onEarlyExit(): void {
    restoreBeforeExit(settings.cache)
    if (everyModule().length > 0)
      report(everyModule(), { isInterrupted: true, isFiltered: false, unhandledErrors: [] }, () => ({}))
  }

  return {
    onInit() {
      // A watcher or an editor may rightly end without a run.
      if (vitest.config.watch) oweReport(undefined)
    },
    onTestRunStart(specs) {
      if (!specs.some(axisOf)) oweReport(undefined)
      // This thread is idle while a worker starts, so prepare what the report will need.
      else loadCharts().then(compiledMeta, () => {})
      startedAt = new Date()
      if (specs.some(axisOf)) progress.start()
      process.off('exit', onEarlyExit).once('exit', onEarlyExit)
    },
    onTestModuleQueued(module) {
      if (axisOf(module)) progress.running.add(module.moduleId)
      // A real backend may take minutes to read, and the run would seem to hang.
      if (settings.adapter && ['edge', 'conformance'].includes(module.project.name))
        vitest.logger.error(
          `nil-bench: ${module.project.name}: connecting to the adapter, and reading its backend`,
        )
    },
    onTestModuleEnd: ({ moduleId }) => void progress.running.delete(moduleId),
    onTestModuleCollected(module) {
      if (axisOf(module)) progress.expect(module)
    },
    onTestCaseResult: (test) => progress.count(test.meta().nilBench),
    async onTestRunEnd(ran, unhandledErrors, reason) {
      progress.stop()
      process.off('exit', onEarlyExit)
      if (!ran.some(axisOf)) return
      const modules = vitest.config.watch ? everyModule() : ran.filter(axisOf)
      const facts = {
        isInterrupted: reason === 'interrupted',
        isFiltered: await lacksFiles(vitest, modules),
        unhandledErrors,
      }
      report(modules, facts, await loadCharts())
    },
  }
}
