import { appendFileSync } from 'node:fs'
import { relative } from 'node:path'
import { messageOf } from '@nil-bench/base'
import { buildReport, inconclusive, type Report, type Run } from '@nil-bench/core'
import {
  type Charts,
  folderFor,
  githubAnnotations,
  githubSummary,
  judgesOwnCode,
  pruneTranscripts,
  readBaseline,
  renderTerminal,
  writeReport,
} from '@nil-bench/report'
import type { Settings } from '../settings/index.ts'
import { idleThresholds } from './idle-thresholds.ts'
import { sinceLastRun } from './since-last-run.ts'
import { unusedOptions } from './unused-options.ts'

const NOT_YOURS =
  'None of your code was judged, so this run says nothing about it. Set `adapter` or `gates` in the config, or call safetyApp() with your own tools.'

const shown = (path: string) => relative(process.cwd(), path) || '.'

function withBaseline(run: Run, path: string | undefined): Run {
  try {
    return path ? { ...run, baseline: readBaseline(path) } : run
  } catch (error) {
    return { ...run, problems: [inconclusive(messageOf(error)), ...run.problems] }
  }
}

function toGitHub(report: Report, run: Run, root: string): string[] {
  const { GITHUB_ACTIONS, GITHUB_STEP_SUMMARY, GITHUB_WORKSPACE = root } = process.env
  try {
    if (GITHUB_STEP_SUMMARY) appendFileSync(GITHUB_STEP_SUMMARY, githubSummary(report, run))
  } catch (error) {
    return [`nil-bench: the step summary could not be written: ${messageOf(error)}`]
  }
  return GITHUB_ACTIONS === 'true'
    ? githubAnnotations(report, relative(GITHUB_WORKSPACE, root).replaceAll('\\', '/'))
    : []
}

/** Judges a run and writes its files; returns its verdict and what to print. Synchronous, so that it can run at exit. */
export function publish(
  collected: Run,
  settings: Settings,
  draw: (report: Report) => Charts,
  isWatching: boolean,
) {
  // Skip these checks in a partial or broken run: the suite that uses an option may be the missing one.
  const problems =
    collected.partial || collected.problems.length > 0
      ? collected.problems
      : [...unusedOptions(settings, collected), ...idleThresholds(settings, collected)]
  let run = withBaseline({ ...collected, problems }, settings.baseline)
  let report = buildReport(run)
  if (settings.requireOwnCode && !run.partial && !judgesOwnCode(report)) {
    run = { ...run, problems: [inconclusive(NOT_YOURS), ...run.problems] }
    report = buildReport(run)
  }
  const footer = isWatching ? sinceLastRun(run, report, settings.out) : []
  if (run.baseline && settings.baseline) footer.push(`Baseline: ${shown(settings.baseline)}`)
  try {
    const folder = folderFor(settings.out, run)
    writeReport(folder, run, report, draw(report))
    if (!run.partial) pruneTranscripts(folder, run)
    footer.push(`Report: ${shown(folder)} (report.html, report.md, report.json)`)
  } catch (error) {
    report = buildReport({ ...run, problems: [inconclusive(messageOf(error)), ...run.problems] })
  }
  return {
    verdict: report.verdict,
    text: [renderTerminal(report, footer), ...toGitHub(report, run, settings.root)].join('\n'),
  }
}
