import { existsSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { sum, UsageError, unique } from '@nil-bench/base'
import { buildReport, type Run, suiteLabel } from '@nil-bench/core'
import { loadCharts, readRun, renderTerminal, writeReport } from '@nil-bench/report'
import { type Command, reportFolder } from '../command.ts'

function outcomesFile(path: string): string {
  return existsSync(path) && statSync(path).isFile() ? path : join(path, 'outcomes.jsonl')
}

/** Several runs as one. Each keeps its own thresholds; their baselines are put together. */
function combine([first, ...others]: readonly Run[]): Run {
  if (!first) throw new UsageError('report needs a run.')
  if (others.length === 0) return first
  const runs = [first, ...others]
  const suites = runs.flatMap((run) => run.suites)
  const rows = suites.map(({ plan }) => `${suiteLabel(plan)} under ${plan.stamp.protocol ?? 'no protocol'}`)
  const twice = rows.find((row, i) => rows.indexOf(row) !== i)
  if (twice)
    throw new UsageError(
      `Two runs both have ${twice}. A matrix has one row for each; to compare the two, use one as a baseline.`,
    )
  const baselines = runs.flatMap(({ baseline }) => (baseline ? [baseline] : []))
  return {
    time: { startedAt: first.time.startedAt, durationMs: sum(runs.map(({ time }) => time.durationMs)) },
    partial: runs.some(({ partial }) => partial),
    axes: unique(runs.flatMap(({ axes }) => axes)),
    problems: runs.flatMap(({ problems }) => problems),
    notRun: runs.flatMap(({ notRun }) => notRun),
    ...(baselines.length > 0 && { baseline: baselines.flat() }),
    suites,
  }
}

export const reportCommand: Command = {
  summary: 'Rebuild a report from outcomes.jsonl, with no model call; or put several runs in one matrix.',
  usage: 'report [folder or outcomes.jsonl ...] [options]',
  flags: {
    out: {
      value: '<folder>',
      help: 'where to write (default: beside the outcomes; needed for several runs)',
    },
  },
  notes: 'The exit code is 0 only if the verdict is pass.',
  example: 'nil-bench report runs/model-a runs/model-b --out reports/matrix',
  async run({ positionals, text }) {
    const files = (positionals.length > 0 ? positionals : [reportFolder()]).map(outcomesFile)
    if (files.length > 1 && !text('out') && !process.env.NIL_BENCH_OUT)
      throw new UsageError('Several runs need a folder for their matrix. Give --out.')
    const out = text('out') ?? (process.env.NIL_BENCH_OUT || dirname(files[0] ?? '.'))
    if (files.length > 1 && files.some((file) => resolve(dirname(file)) === resolve(out))) {
      throw new UsageError(`The matrix would overwrite the run in ${out}. Give another --out.`)
    }
    const run = combine(files.map(readRun))
    const report = buildReport(run)
    writeReport(out, run, report, (await loadCharts())(report))
    console.log(renderTerminal(report, [`Report: ${out}`]))
    return report.verdict === 'pass' ? 0 : 1
  },
}
