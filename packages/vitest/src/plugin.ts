import { resolve } from 'node:path'
import { AXES, type Axis } from '@nil-bench/core'
import type { Plugin } from 'vitest/config'
import type { TestProject, Vitest } from 'vitest/node'
import { projectFor } from './projects.ts'
import { attachReporter } from './reporter/reporter.ts'
import { globals, OPTIONS } from './seam.ts'
import { resolveSettings, type Settings } from './settings/index.ts'
import type { NilBenchOptions } from './settings/options.ts'
import { shardProject } from './shards.ts'
import { watchInputs } from './watch.ts'

function isPlainData(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value !== 'function'
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
  return isPlain && Object.values(value).every(isPlainData)
}

/** These settings are the whole run's, so they are only changed when none of the user's own tests run. */
function tuneRun(vitest: Vitest): void {
  const { config } = vitest
  // Cases come from data, so the static parse that `vitest list` uses on vitest 5 would list none.
  const collect = vitest.collect.bind(vitest)
  vitest.collect = (filters, options) => collect(filters, { ...options, staticParse: false })
  // Waiting for a model is no news, and would print a line for every case.
  config.slowTestThreshold = 2 ** 31 - 1
  // GitHub shows ten errors for a step, and one for each failed case would crowd out the reasons.
  const index = config.reporters.findIndex((entry) => Array.isArray(entry) && entry[0] === 'github-actions')
  if (index >= 0) config.reporters.splice(index, 1)
}

function setUpProject(
  axis: Axis,
  vitest: Vitest,
  project: TestProject,
  options: NilBenchOptions,
  settings: Settings,
): void {
  project.provide('nilBench', {
    root: settings.root,
    isAlone: vitest.projects.length === 1 && !vitest.config.shard,
    options: isPlainData(options) ? options : undefined,
    configFile: vitest.vite.config.configFile,
  })
  // Load runs only when it is asked for by name.
  if (axis === 'perf' && ![vitest.config.project].flat().includes('perf')) project.config.include = []
  shardProject(axis, vitest, project)
  watchInputs(axis, vitest, project, settings)
  if (vitest.projects.every(({ name }) => AXES.some((known) => known === name))) tuneRun(vitest)
  attachReporter(vitest, settings)
}

/**
 * The vitest plugin. It adds a project for each axis and a reporter that writes the report and sets
 * the exit code. Your own tests keep running, as project `unit`, unless you define projects yourself.
 *
 * @example
 * export default { plugins: [nilBench()] }
 */
export function nilBench(options: NilBenchOptions = {}): Plugin {
  globals[OPTIONS] = options
  return {
    name: 'nil-bench',
    config(config) {
      const settings = resolveSettings(options, process.env, resolve(config.test?.root ?? config.root ?? '.'))
      const projects = AXES.map((axis) =>
        projectFor(axis, settings, config.test?.exclude ?? [], {
          name: `nil-bench:${axis}`,
          // On vitest 4 the root's `configureVitest` is not called once there are projects.
          configureVitest: ({ vitest, project }) => setUpProject(axis, vitest, project, options, settings),
        }),
      )
      const own = config.test?.projects ? [] : [{ extends: true as const, test: { name: 'unit' } }]
      return { test: { projects: [...own, ...projects] } }
    },
  }
}
