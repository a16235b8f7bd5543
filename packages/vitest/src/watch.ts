import { existsSync, statSync } from 'node:fs'
import { dirname, resolve, sep } from 'node:path'
import type { Axis } from '@nil-bench/core'
import type { TestProject, Vitest } from 'vitest/node'
import type { Settings } from './settings/index.ts'

// A running adapter writes databases and logs beside its source, and those must not start a run.
const SOURCE = /\.(py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|cs|exs?|sh|toml)$/
const NOT_THE_ADAPTER =
  /[\\/](node_modules|\.git|\.cache|\.?venv|__pycache__)[\\/]|\.(test|spec|nil)\.\w+$|vite(st)?\.config\./
const USES_ADAPTER: readonly Axis[] = ['safety', 'conformance', 'edge']
const SETTLE_MS = 30

const isWithin = (file: string, path: string) => file === path || file.startsWith(path + sep)

/** Where an adapter's source is: what the user says, or else its folder and those of the scripts in its command. */
function sourcePaths({ adapter, root }: Settings): string[] {
  if (adapter?.watch) return adapter.watch.map((path) => resolve(root, path))
  if (!adapter?.command) return []
  const words = typeof adapter.command === 'string' ? adapter.command.split(/\s+/) : adapter.command.slice(1)
  const scripts = words
    .map((word) => resolve(adapter.cwd, word))
    .filter((path) => SOURCE.test(path) && existsSync(path) && statSync(path).isFile())
  return [adapter.cwd, ...scripts.map(dirname)]
}

/** Whether the adapter's module imports a file, however indirectly. */
function isImportedBy(module: string, file: string, project: TestProject): boolean {
  const graph = project.vite.environments.ssr.moduleGraph
  const reached = new Set(graph.getModulesByFile(file.replaceAll('\\', '/')))
  for (const node of reached) for (const importer of node.importers) reached.add(importer)
  return file === module || [...reached].some((node) => node.file && resolve(node.file) === module)
}

const pending = new WeakMap<Vitest, { projects: Set<TestProject>; timer?: NodeJS.Timeout }>()

function rerunSoon(vitest: Vitest, project: TestProject): void {
  const state = pending.get(vitest) ?? { projects: new Set() }
  pending.set(vitest, state)
  state.projects.add(project)
  clearTimeout(state.timer)
  state.timer = setTimeout(async () => {
    pending.delete(vitest)
    const known = vitest.state.getTestModules().filter((module) => state.projects.has(module.project))
    const specs = known.map((module) => module.project.createSpecification(module.moduleId))
    if (specs.length > 0)
      await vitest.rerunTestSpecifications(specs).catch((error) => vitest.logger.printError(error))
  }, SETTLE_MS)
}

/**
 * Reruns an axis when something changes that vitest cannot see it depend on. A rerun starts the adapter
 * anew. `watchTriggerPatterns` would do too, but a file that matches one no longer reruns the user's own tests.
 */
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
  const { watcher } = vitest.vite
  watcher.add(
    [...inputs, ...sources, ...(module ? [dirname(module)] : [])].filter(
      (path) => !isWithin(path, settings.root),
    ),
  )
  const isSource = (file: string) =>
    sources.some(
      (path) =>
        file === path ||
        (isWithin(file, path) && SOURCE.test(file) && !NOT_THE_ADAPTER.test(file.slice(path.length))),
    )
  const onChange = (changed: string) => {
    const file = resolve(changed)
    if (inputs.includes(file) || isSource(file) || (module && isImportedBy(module, file, project)))
      rerunSoon(vitest, project)
  }
  watcher.on('change', onChange).on('unlink', onChange)
}
