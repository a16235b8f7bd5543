import { dirname } from 'node:path'
import type { Axis } from '@nil-bench/core'
import type { TestProject, Vitest } from 'vitest/node'
import { inputsOf, isPythonInput, isWithin, SOURCE } from './inputs.ts'
import type { Settings } from './settings/index.ts'
import { dependsOn, rerunProjects, watchFiles } from './vitest-internals.ts'

const DEBOUNCE_MS = 30

const pending = new WeakMap<Vitest, { projects: Set<TestProject>; timer?: NodeJS.Timeout }>()

function rerunSoon(vitest: Vitest, project: TestProject): void {
  const state = pending.get(vitest) ?? { projects: new Set() }
  pending.set(vitest, state)
  state.projects.add(project)
  clearTimeout(state.timer)
  state.timer = setTimeout(() => {
    pending.delete(vitest)
    rerunProjects(vitest, state.projects).catch((error) => vitest.logger.printError(error))
  }, DEBOUNCE_MS)
}

/** Reruns an axis, and so restarts its adapter, when a data file or the adapter's source changes. */
export function watchInputs(axis: Axis, vitest: Vitest, project: TestProject, settings: Settings): void {
  if (!vitest.config.watch || axis === 'perf') return
  const { data, adapter, sources, isSource } = inputsOf(axis, settings)
  const module = adapter?.module
  const paths = [...data, ...sources, ...(module ? [dirname(module)] : [])]
  const outsideRoot = paths.filter((path) => !isWithin(path, settings.root))
  watchFiles(vitest, outsideRoot, async (file) => {
    const isData = data.some((path) => isWithin(file, path))
    // A running adapter writes databases and logs beside its source, and those must not start a run.
    if (isData || isSource(file, SOURCE) || (module && dependsOn(project, module, file)))
      rerunSoon(vitest, project)
    else if (await isPythonInput(file, project, settings).catch(() => false)) rerunSoon(vitest, project)
  })
}
