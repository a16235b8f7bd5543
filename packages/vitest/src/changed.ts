import { resolve } from 'node:path'
import type { Axis } from '@nil-bench/core'
import type { TestProject, Vitest } from 'vitest/node'
import { inputsOf, isPythonInput, isWithin } from './inputs.ts'
import type { Settings } from './settings/index.ts'
import { importsChangedFile, widenChangedRun } from './vitest-internals.ts'

const NOT_PROSE = /(?<!\.(?:md|rst))$/
const ENV_FILE = /[\\/]\.env(\.[\w.-]+)?$/

/** Makes `--changed` and `vitest related` run an axis when its config, data or adapter has changed. */
export function followChanges(axis: Axis, vitest: Vitest, project: TestProject, settings: Settings): void {
  const { data, adapter, sources, isSource } = inputsOf(axis, settings)
  const { configFile, configFileDependencies } = vitest.vite.config
  const paths = [data, configFileDependencies, settings.recordings ?? [], settings.data ?? []]
    .flat()
    .map((path) => resolve(path))
  // The sources of an adapter given by URL are unknown, so any change may affect it.
  const isUnknown = adapter?.url !== undefined && sources.length === 0
  const isInput = (file: string) =>
    paths.some((path) => isWithin(file, path)) ||
    ENV_FILE.test(file) ||
    (!isWithin(file, settings.out) && (isUnknown || isSource(file, NOT_PROSE)))
  const modules = [configFile ?? [], adapter?.module ?? []].flat()
  widenChangedRun(
    vitest,
    project,
    async (changed) =>
      changed.some(isInput) ||
      (await Promise.all(changed.map((file) => isPythonInput(file, project, settings)))).includes(true) ||
      importsChangedFile(vitest, modules),
  )
}
