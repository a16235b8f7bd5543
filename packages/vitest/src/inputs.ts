import { existsSync, readFileSync, statSync } from 'node:fs'
import { dirname, resolve, sep } from 'node:path'
import type { Axis } from '@nil-bench/core'
import type { TestProject } from 'vitest/node'
import type { Settings } from './settings/index.ts'

export const SOURCE = /\.(py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|cs|exs?|sh|toml)$/
const NOT_THE_ADAPTER =
  /[\\/](node_modules|\.git|\.cache|\.?venv|__pycache__)[\\/]|\.(test|spec|nil)\.\w+$|vite(st)?\.config\./
const USES_ADAPTER: readonly Axis[] = ['safety', 'conformance', 'edge', 'perf']

export const isWithin = (file: string, path: string) => file === path || file.startsWith(path + sep)

function scriptsIn(command: string | readonly string[], cwd: string): string[] {
  const words = typeof command === 'string' ? command.split(/\s+/) : command.slice(1)
  return words
    .map((word) => resolve(cwd, word))
    .filter((path) => SOURCE.test(path) && existsSync(path) && statSync(path).isFile())
}

/** The paths in `adapter.watch`, or else the adapter's folder and the folders of the scripts in its command. */
function sourcePaths({ adapter, root }: Settings): string[] {
  if (adapter?.watch) return adapter.watch.map((path) => resolve(root, path))
  return adapter?.command ? [adapter.cwd, ...scriptsIn(adapter.command, adapter.cwd).map(dirname)] : []
}

function agentScripts(agent: Settings['agent'], root: string): string[] {
  return typeof agent === 'object' ? scriptsIn(agent.command, resolve(root, agent.cwd ?? '.')) : []
}

/** The inputs of an axis that vitest cannot track, because its bench file does not import them. */
export function inputsOf(axis: Axis, settings: Settings) {
  const adapter = USES_ADAPTER.includes(axis) ? settings.adapter : undefined
  const sources = adapter ? sourcePaths(settings) : []
  return {
    /** Files and folders of data. */
    data: [
      settings.baseline,
      axis === 'safety' ? settings.cases : [],
      axis === 'safety' ? agentScripts(settings.agent, settings.root) : [],
      axis === 'tasks' ? agentScripts(settings.tasks.agent ?? settings.agent, settings.root) : [],
      axis === 'edge' ? settings.corpora : [],
      axis === 'safety' ? settings.dojoRuns : [],
      axis === 'tasks' || axis === 'calls' ? settings.replay : [],
      axis === 'calls' ? settings.bfclSet : [],
    ].flatMap((paths) => paths ?? []),
    adapter,
    sources,
    /** Whether a file is named as a source of the adapter, or is of the given kind and in one of its folders. */
    isSource: (file: string, kind: RegExp) =>
      sources.some(
        (path) =>
          file === path ||
          (isWithin(file, path) && kind.test(file) && !NOT_THE_ADAPTER.test(file.slice(path.length))),
      ),
  }
}

/** Whether a file is Python that a bench file may run, by `pythonApp` or as a server. No import leads to it. */
export async function isPythonInput(
  file: string,
  project: TestProject,
  { root }: Settings,
): Promise<boolean> {
  if (!file.endsWith('.py') || NOT_THE_ADAPTER.test(file.slice(root.length))) return false
  const { testFiles } = await project.globTestFiles()
  return testFiles.some((bench) => /nil-bench\/python|\.py\b/.test(readFileSync(bench, 'utf8')))
}
