import { resolve } from 'node:path'
import { mapValues, messageOf, packagePath, UsageError } from '@nil-bench/base'
import { AXES, type Axis } from '@nil-bench/core'
import type { Plugin } from 'vitest/config'
import type { TestProject, Vitest } from 'vitest/node'
import { followChanges } from './changed.ts'
import { filesOf, projectFor, type UserTestConfig } from './projects.ts'
import { outFolder, oweReport, oweReportOfCommand, withdrawReport } from './reporter/failed-start.ts'
import { createReporter } from './reporter/reporter.ts'
import { createErrorScrubber } from './reporter/scrub-errors.ts'
import { codeIn, PLUGIN_NAME } from './seam.ts'
import { resolveSettings, type Settings } from './settings/index.ts'
import type { NilBenchOptions } from './settings/options.ts'
import { isIdle } from './settings/selection.ts'
import { ownFiles, packagedFiles } from './shards.ts'
import * as internals from './vitest-internals.ts'
import { watchInputs } from './watch.ts'

// On import, because the config file may throw before it calls nilBench().
oweReportOfCommand()

function settingsOf(options: NilBenchOptions, env: NodeJS.ProcessEnv, root: string): Settings {
  try {
    return resolveSettings(options, env, root)
  } catch (error) {
    withdrawReport(outFolder(options?.out, root), messageOf(error).replaceAll(`${root}/`, ''))
    oweReport(undefined)
    throw error
  }
}

/** In the config of one project among several, the plugin's own projects would be dropped or renamed. */
function assertInRootConfig(vitest: Vitest): void {
  if (!vitest.vite.config.plugins.some(({ name }) => name === PLUGIN_NAME))
    throw new UsageError(
      'nilBench() is in the config of a project. Move it to the root config, which lists the projects.',
    )
}

function setUpProject(
  axis: Axis,
  vitest: Vitest,
  project: TestProject,
  options: NilBenchOptions,
  settings: Settings,
  user: UserTestConfig,
): void {
  assertInRootConfig(vitest)
  oweReport(settings.out)
  // The load test runs only with `--project perf`.
  const isLeftOut = axis === 'perf' && !internals.isProjectNamed(vitest, 'perf')
  const packaged = isLeftOut ? [] : packagedFiles(axis, vitest, project)
  // A worker would start only to skip. Safety always keeps a file, as a run with none would give no verdict.
  const isNeedless =
    isIdle(axis, settings) && !vitest.config.shard && vitest.projects.some(({ name }) => name === 'safety')
  internals.chooseFiles(project, (found) => {
    const own = found
      .filter((file) => !packaged.includes(file))
      .flatMap((file) => ownFiles(file, vitest, project))
    return isNeedless && (axis !== 'safety' || own.length > 0) ? own : [...own, ...packaged]
  })
  const setupFiles = internals.replaceInherited(project, {
    ...filesOf(axis, user, packaged),
    setupFile: packagePath('benches/setup.ts'),
  })
  const code = codeIn(options)
  project.provide('nilBench', {
    root: settings.root,
    isAlone: vitest.projects.length === 1 && !vitest.config.shard,
    isWatching: vitest.config.watch,
    options: code.length === 0 ? options : undefined,
    code,
    configFile: vitest.vite.config.configFile,
    mode: user.mode,
    setupFiles,
  })
  followChanges(axis, vitest, project, settings)
  watchInputs(axis, vitest, project, settings)
  // These change the whole run, so skip them when the user's own tests run too.
  const isAlone = vitest.projects.every(({ name }) => AXES.some((known) => known === name))
  if (isAlone) {
    internals.disableStaticListing(vitest)
    internals.hideSlowTests(vitest)
    internals.removeGitHubReporter(vitest)
  }
  internals.addReportersOnce(vitest, () => ({
    first: {
      ...createErrorScrubber(),
      onTestRunStart: (specs) => internals.keepMergedFileIds(vitest, specs),
      ...(isAlone && { onInit: internals.hideTestsOfFailedFiles }),
    },
    last: createReporter(vitest, settings),
  }))
}

/**
 * The vitest plugin. It adds a project for each axis and a reporter that writes the report and sets
 * the exit code. Your own tests keep running, as project `unit`, unless you define projects yourself.
 *
 * @example
 * export default { plugins: [nilBench()] }
 */
export function nilBench(options: NilBenchOptions = {}): Plugin {
  oweReportOfCommand(options?.out)
  return {
    name: PLUGIN_NAME,
    // For a worker, which imports the config file to get options that hold code.
    api: { options },
    configureVitest: ({ vitest }) => assertInRootConfig(vitest),
    config(config, { mode }) {
      const root = resolve(config.test?.root ?? config.root ?? '.')
      oweReportOfCommand(options?.out, root)
      // Workers see `test.env`, so the reporter must too.
      const env = mapValues(config.test?.env ?? {}, (value) => value?.toString())
      const settings = settingsOf(options, { ...process.env, ...env }, root)
      const user = { exclude: config.test?.exclude, pool: config.test?.pool, mode }
      const projects = AXES.map((axis) =>
        projectFor(axis, settings, user, {
          name: `nil-bench:${axis}`,
          // On vitest 4 the root's `configureVitest` is not called once there are projects.
          configureVitest: ({ vitest, project }) =>
            setUpProject(axis, vitest, project, options, settings, user),
        }),
      )
      const own = config.test?.projects ? [] : [{ extends: true as const, mode, test: { name: 'unit' } }]
      return { test: { projects: [...own, ...projects] } }
    },
  }
}
