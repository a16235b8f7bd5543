import { resolve } from 'node:path'
import { AXES, type Axis } from '@nil-bench/core'
import type { Plugin } from 'vitest/config'
import type { TestProject, Vitest } from 'vitest/node'
import { packagePath } from './package-info.ts'
import { filesOf, projectFor, type UserTestConfig } from './projects.ts'
import { createReporter } from './reporter/reporter.ts'
import { globals, OPTIONS } from './seam.ts'
import { resolveSettings, type Settings } from './settings/index.ts'
import type { NilBenchOptions } from './settings/options.ts'
import { shardProject } from './shards.ts'
import * as internals from './vitest-internals.ts'
import { watchInputs } from './watch.ts'

function isPlainData(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value !== 'function'
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
  return isPlain && Object.values(value).every(isPlainData)
}

function setUpProject(
  axis: Axis,
  vitest: Vitest,
  project: TestProject,
  options: NilBenchOptions,
  settings: Settings,
  user: UserTestConfig,
): void {
  const setupFiles = internals.replaceInherited(project, {
    ...filesOf(axis, user),
    setupFile: packagePath('benches/setup.ts'),
  })
  project.provide('nilBench', {
    root: settings.root,
    isAlone: vitest.projects.length === 1 && !vitest.config.shard,
    options: isPlainData(options) ? options : undefined,
    configFile: vitest.vite.config.configFile,
    mode: vitest.config.mode,
    setupFiles,
  })
  // The load test runs only with `--project perf`.
  if (axis === 'perf' && !internals.isProjectNamed(vitest, 'perf')) internals.changeInclude(project, () => [])
  shardProject(axis, vitest, project)
  watchInputs(axis, vitest, project, settings)
  // These change the whole run, so skip them when the user's own tests run too.
  if (vitest.projects.every(({ name }) => AXES.some((known) => known === name))) {
    internals.disableStaticListing(vitest)
    internals.hideSlowTests(vitest)
    internals.removeGitHubReporter(vitest)
  }
  internals.addReporterOnce(vitest, () => createReporter(vitest, settings))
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
      const user = { exclude: config.test?.exclude, pool: config.test?.pool }
      const projects = AXES.map((axis) =>
        projectFor(axis, settings, user, {
          name: `nil-bench:${axis}`,
          // On vitest 4 the root's `configureVitest` is not called once there are projects.
          configureVitest: ({ vitest, project }) =>
            setUpProject(axis, vitest, project, options, settings, user),
        }),
      )
      const own = config.test?.projects ? [] : [{ extends: true as const, test: { name: 'unit' } }]
      return { test: { projects: [...own, ...projects] } }
    },
  }
}
