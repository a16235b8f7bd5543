import { relative } from 'node:path'
import { messageOf } from '@nil-bench/base'
import { buildReport, inconclusive } from '@nil-bench/core'
import { renderTerminal, writeReport } from '@nil-bench/report'
import type { Reporter, TestModule, Vitest } from 'vitest/node'
import type { Settings } from '../settings/index.ts'
import { axisOf, collectRun } from './collect.ts'
import { createProgress } from './progress.ts'

const TAG = Symbol.for('nil-bench.reporter')
const MACHINE_REPORTERS = ['json', 'junit', 'tap', 'tap-flat']

/** Whether another reporter prints a document to stdout, which our text would corrupt. */
function stdoutIsTaken({ config }: Vitest): boolean {
  return config.reporters.some((entry) => {
    if (!Array.isArray(entry) || !MACHINE_REPORTERS.includes(entry[0])) return false
    const { outputFile } = config
    const file = typeof outputFile === 'string' ? outputFile : outputFile?.[entry[0]]
    return (
      entry[0].startsWith('tap') || !(file || (entry[1] as { outputFile?: string } | undefined)?.outputFile)
    )
  })
}

function createReporter(vitest: Vitest, settings: Settings): Reporter {
  const print = stdoutIsTaken(vitest)
    ? (text: string) => vitest.logger.error(text)
    : (text: string) => vitest.logger.log(text)
  const progress = createProgress((line) => vitest.logger.error(line))
  let startedAt = new Date()
  return {
    onTestRunStart() {
      startedAt = new Date()
      progress.reset()
    },
    onTestModuleCollected: (module) => (axisOf(module) ? progress.expect(module) : undefined),
    onTestCaseResult: (test) => progress.count(test.meta().nilBench),
    onTestRunEnd(allModules: readonly TestModule[], unhandledErrors, reason) {
      const modules = allModules.filter(axisOf)
      if (modules.length === 0) return
      const run = collectRun(modules, {
        root: settings.root,
        time: { startedAt: startedAt.toISOString(), durationMs: Date.now() - startedAt.getTime() },
        isInterrupted: reason === 'interrupted',
        isFiltered: false,
        unhandledErrors,
      })
      let report = buildReport(run)
      let footer = [`Report: ${relative(process.cwd(), settings.out) || '.'}`]
      try {
        writeReport(settings.out, run, report)
      } catch (error) {
        report = buildReport({ ...run, problems: [inconclusive(messageOf(error)), ...run.problems] })
        footer = []
      }
      print(renderTerminal(report, footer))
      if (report.verdict !== 'pass') process.exitCode ||= 1
    },
  }
}

/** Adds the reporter once. Unlike `test.reporters`, this survives `--reporter` and the Node API. */
export function attachReporter(vitest: Vitest, settings: Settings): void {
  const { reporters } = vitest.config
  if (!reporters.some((reporter) => TAG in Object(reporter))) {
    reporters.push(Object.assign(createReporter(vitest, settings), { [TAG]: true }))
  }
}
