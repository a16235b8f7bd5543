import { existsSync, statSync } from 'node:fs'
import { dirname, resolve, sep } from 'node:path'
import type { Axis } from '@nil-bench/core'
import type { TestProject, Vitest } from 'vitest/node'
import type { Settings } from './settings/index.ts'
import { dependsOn, rerunProjects, watchFiles } from './vitest-internals.ts'

// A running adapter writes databases and logs beside its source, and those must not start a run.
const SOURCE = /\.(py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|cs|exs?|sh|toml)$/
const NOT_THE_ADAPTER =
  /[\\/](node_modules|\.git|\.cache|\.?venv|__pycache__)[\\/]|\.(test|spec|nil)\.\w+$|vite(st)?\.config\./
const USES_ADAPTER: readonly Axis[] = ['safety', 'conformance', 'edge']
const DEBOUNCE_MS = 30

const isWithin = (file: string, path: string) => file === path || file.startsWith(path + sep)

/** The paths in `adapter.watch`, or else the adapter's folder and the folders of the scripts in its command. */
function sourcePaths({ adapter, root }: Settings): string[] {
  if (adapter?.watch) return adapter.watch.map((path) => resolve(root, path))
  if (!adapter?.command) return []
  const words = typeof adapter.command === 'string' ? adapter.command.split(/\s+/) : adapter.command.slice(1)
  const scripts = words
    .map((word) => resolve(adapter.cwd, word))
    .filter((path) => SOURCE.test(path) && existsSync(path) && statSync(path).isFile())
  return [adapter.cwd, ...scripts.map(dirname)]
}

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
  if (!vitest.config.watch) return
  const inputs = [
    settings.baseline ?? [],
    axis === 'safety' ? (settings.cases ?? []) : [],
    axis === 'edge' ? settings.corpora : [],
    axis === 'tasks' || axis === 'calls' ? (settings.replay ?? []) : [],
  ].flat()
  const sources = USES_ADAPTER.includes(axis) ? sourcePaths(settings) : []
  const module = USES_ADAPTER.includes(axis) ? settings.adapter?.module : undefined
  const paths = [...inputs, ...sources, ...(module ? [dirname(module)] : [])]
  const outsideRoot = paths.filter((path) => !isWithin(path, settings.root))
  const isSource = (file: string) =>
    sources.some(
      (path) =>
        file === path ||
        (isWithin(file, path) && SOURCE.test(file) && !NOT_THE_ADAPTER.test(file.slice(path.length))),
    )
  watchFiles(vitest, outsideRoot, (file) => {
    if (inputs.includes(file) || isSource(file) || (module && dependsOn(project, module, file)))
      rerunSoon(vitest, project)
  })
}
