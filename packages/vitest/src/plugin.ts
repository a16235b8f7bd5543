import { resolve } from 'node:path'
import type { Plugin } from 'vitest/config'
import type { TestProject, Vitest } from 'vitest/node'
import { PROJECTS, projectFor } from './projects.ts'
import { attachReporter } from './reporter/reporter.ts'
import { lastOptions, OPTIONS } from './seam.ts'
import { resolveSettings, type Settings } from './settings/index.ts'
import type { NilBenchOptions } from './settings/options.ts'

function isPlainData(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value !== 'function'
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
  return isPlain && Object.values(value).every(isPlainData)
}

function setUpProject(
  vitest: Vitest,
  project: TestProject,
  options: NilBenchOptions,
  settings: Settings,
): void {
  project.provide('nilBench', {
    root: settings.root,
    options: isPlainData(options) ? options : undefined,
    configFile: vitest.vite.config.configFile,
  })
  // Waiting for a model is no news, and would print a line for every case. The setting is the whole run's.
  if (vitest.projects.every(({ name }) => PROJECTS.some((axis) => axis === name))) {
    vitest.config.slowTestThreshold = 2 ** 31 - 1
  }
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
  lastOptions[OPTIONS] = options
  return {
    name: 'nil-bench',
    config(config) {
      const settings = resolveSettings(options, process.env, resolve(config.test?.root ?? config.root ?? '.'))
      const projects = PROJECTS.map((axis) =>
        projectFor(axis, settings, config.test?.exclude ?? [], {
          name: `nil-bench:${axis}`,
          // On vitest 4 the root's `configureVitest` is not called once there are projects.
          configureVitest: ({ vitest, project }) => setUpProject(vitest, project, options, settings),
        }),
      )
      const own = config.test?.projects ? [] : [{ extends: true as const, test: { name: 'unit' } }]
      return { test: { projects: [...own, ...projects] } }
    },
  }
}
