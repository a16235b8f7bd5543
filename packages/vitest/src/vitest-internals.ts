import { resolve } from 'node:path'
import { isMainThread } from 'node:worker_threads'
import type { Reporter, TestModule, TestProject, TestSpecification, Vitest } from 'vitest/node'

// Everything that changes vitest's state, or relies on more than its plugin API, is in this file.
// vitest-internals.js and batches.js in tests/support check each piece on vitest 4 and on vitest 5.

/** vitest 5 inherits the root config in a project and vitest 4 does not. Its types also reject `false`. */
export const NO_INHERITED_CONFIG = { extends: false as unknown as true }

/** Whether this is the main thread of the `vitest` command, and not a worker or a program that uses its API. */
export function isVitestCommand(): boolean {
  return isMainThread && /[\\/]vitest(\.mjs)?$/.test(process.argv[1] ?? '')
}

/** Whether `--project` names this project exactly. vitest's own matching also accepts no filter. */
export function isProjectNamed({ config }: Vitest, name: string): boolean {
  return [config.project].flat().includes(name)
}

/** Has the last word on a project's files, whatever its `exclude` says, for which vitest has no setting. */
export function chooseFiles(project: TestProject, choose: (found: string[]) => string[]): void {
  const internal = project as unknown as { globAllTestFiles(...args: unknown[]): Promise<string[]> }
  const glob = internal.globAllTestFiles.bind(project)
  internal.globAllTestFiles = async (...args) => {
    // The list is also the project's cache of its test files.
    const found = await glob(...args)
    found.splice(0, found.length, ...new Set(choose(found)))
    return found
  }
}

interface Specifications {
  filterTestsBySource(specs: TestSpecification[]): Promise<TestSpecification[]>
}

const specificationsOf = (vitest: Vitest) =>
  (vitest as unknown as { specifications: Specifications }).specifications

/** Under `--changed` or `related`, also runs a project's files if it is affected. vitest follows only their imports. */
export function widenChangedRun(
  vitest: Vitest,
  project: TestProject,
  isAffected: (changed: string[]) => Promise<boolean>,
): void {
  if (!vitest.config.changed && !vitest.config.related) return
  const specifications = specificationsOf(vitest)
  const filter = specifications.filterTestsBySource.bind(specifications)
  specifications.filterTestsBySource = async (specs) => {
    const kept = await filter(specs)
    const changed = (vitest.config.related ?? []).map((file) => resolve(file))
    if (changed.length === 0 || !(await isAffected(changed))) return kept
    return specs.filter((spec) => spec.project === project || kept.includes(spec))
  }
}

/** Whether one of these modules has changed or imports a changed file, as vitest finds that for a test file. */
export async function importsChangedFile(vitest: Vitest, modules: string[]): Promise<boolean> {
  const { filterTestsBySource } = Object.getPrototypeOf(specificationsOf(vitest)) as Specifications
  // One project for all axes, so that each module is transformed once.
  const specs = modules.map((module) =>
    vitest.getRootProject().createSpecification(module.replaceAll('\\', '/')),
  )
  // If a module cannot be read, the run will say why.
  return filterTestsBySource.call(specificationsOf(vitest), specs).then(
    (affected) => affected.length > 0,
    () => true,
  )
}

/**
 * Undoes what a project that extends the root config must not inherit. Lists are joined when configs are
 * merged, so a project cannot replace them in its own. Returns the setup files that it had.
 */
export function replaceInherited(
  { config }: TestProject,
  own: { include: string[]; exclude: string[]; setupFile: string },
): string[] {
  const { setupFiles } = config
  Object.assign(config, {
    include: own.include,
    exclude: own.exclude,
    includeSource: [],
    // The root's global setup already runs, and would run twice.
    globalSetup: [],
    setupFiles: setupFiles.length > 0 ? [own.setupFile] : [],
  })
  return setupFiles
}

/** Makes `vitest list` run the files. vitest 5 parses them instead, and finds no case that comes from data. */
export function disableStaticListing(vitest: Vitest): void {
  const collect = vitest.collect.bind(vitest)
  vitest.collect = (filters, options) => collect(filters, { ...options, staticParse: false })
}

/** Stops vitest from printing a line for every case that waits for a model. A project cannot set this. */
export function hideSlowTests({ config }: Vitest): void {
  config.slowTestThreshold = 2 ** 31 - 1
}

/**
 * In a file with a failure, vitest's default reporter lists every test, which is hundreds of lines for an axis.
 * It prints those that failed again below, with their errors. `--reporter=verbose` and `tree` keep their lists.
 */
export function hideTestsOfFailedFiles(vitest: Vitest): void {
  type Printer = { verbose?: boolean; printTestCase?(state: string, test: unknown): void }
  const { reporters = [] } = vitest as unknown as { reporters?: Printer[] }
  for (const reporter of reporters.filter(({ verbose }) => !verbose)) {
    const print = reporter.printTestCase?.bind(reporter)
    if (print) reporter.printTestCase = (state, test) => void (state === 'failed' || print(state, test))
  }
}

/** GitHub shows ten errors per step, so an annotation for each failed case would hide the verdict's reasons. */
export function removeGitHubReporter({ config: { reporters } }: Vitest): void {
  const index = reporters.findIndex((entry) => Array.isArray(entry) && entry[0] === 'github-actions')
  if (index >= 0) reporters.splice(index, 1)
}

// A global symbol, because an `instanceof` check adds the reporter twice on vitest 5.
const REPORTER_TAG = Symbol.for('nil-bench.reporter')

/** Adds our reporters once for all projects, around the others. Unlike `test.reporters`, this survives `--reporter`. */
export function addReportersOnce(
  { config: { reporters } }: Vitest,
  create: () => { first: Reporter; last: Reporter },
): void {
  if (reporters.some((reporter) => REPORTER_TAG in Object(reporter))) return
  const { first, last } = create()
  reporters.unshift(first)
  reporters.push(Object.assign(last, { [REPORTER_TAG]: true }))
}

const MACHINE_REPORTERS = ['json', 'junit', 'tap', 'tap-flat']

/** Whether another reporter prints a document to stdout, which our text would corrupt. */
export function isStdoutTaken({ config }: Vitest): boolean {
  return config.reporters.some((entry) => {
    if (!Array.isArray(entry) || !MACHINE_REPORTERS.includes(entry[0])) return false
    const { outputFile } = config
    const file = typeof outputFile === 'string' ? outputFile : outputFile?.[entry[0]]
    return (
      entry[0].startsWith('tap') || !(file || (entry[1] as { outputFile?: string } | undefined)?.outputFile)
    )
  })
}

/** Runs a file in the shard that `shardOf` names. vitest assigns files by hash, and still assigns the others. */
export function pinFilesToShards(vitest: Vitest, shardOf: (file: string) => number | undefined): void {
  const { sequence, shard } = vitest.config
  const Sequencer = sequence.sequencer
  sequence.sequencer = class extends Sequencer {
    override shard = async (specs: TestSpecification[]) => {
      const pinned = specs.filter(({ moduleId }) => shardOf(moduleId) === shard?.index)
      const others = specs.filter(({ moduleId }) => shardOf(moduleId) === undefined)
      return [...pinned, ...(await new Sequencer(vitest).shard(others))]
    }
  }
}

/**
 * Lets `--merge-reports` find the results of a shard that ran at another checkout path. vitest 4 derives a file's id
 * from its absolute path there and the root here, and drops it when that matches no result. vitest 5 keeps the id.
 */
export function keepMergedFileIds({ state }: Vitest, specs: readonly TestSpecification[]): void {
  const files = state.blobs?.files ?? []
  for (const spec of specs.filter(({ taskId }) => !files.some(({ id }) => id === taskId))) {
    const file = files.find(
      ({ filepath, projectName = '' }) => filepath === spec.moduleId && projectName === spec.project.name,
    )
    if (file) Object.assign(spec, { taskId: file.id })
  }
}

/** Every file's latest results. `onTestRunEnd` gets only the rerun files, and is not called after Ctrl-C. */
export function allTestModules(vitest: Vitest): TestModule[] {
  return vitest.state.getTestModules()
}

/** Reruns the files of these projects that have run before. vitest has no call to rerun a project. */
export async function rerunProjects(vitest: Vitest, projects: ReadonlySet<TestProject>): Promise<void> {
  const specs = allTestModules(vitest)
    .filter(({ project }) => projects.has(project))
    .map(({ project, moduleId }) => project.createSpecification(moduleId))
  if (specs.length > 0) await vitest.rerunTestSpecifications(specs)
}

/** Whether `module` is `file` or imports it, even indirectly. Only Vite's module graph knows. */
export function dependsOn(project: TestProject, module: string, file: string): boolean {
  const graph = project.vite.environments.ssr.moduleGraph
  const reached = new Set(graph.getModulesByFile(file.replaceAll('\\', '/')))
  for (const node of reached) for (const importer of node.importers) reached.add(importer)
  return file === module || [...reached].some((node) => node.file && resolve(node.file) === module)
}

/**
 * Reports changed and deleted files under the root and `extraPaths`. This uses Vite's watcher, because a
 * file that matches `watchTriggerPatterns` no longer reruns the user's own tests.
 */
export function watchFiles(vitest: Vitest, extraPaths: string[], onChange: (file: string) => void): void {
  const listener = (file: string) => onChange(resolve(file))
  vitest.vite.watcher.add(extraPaths).on('change', listener).on('unlink', listener)
}

interface Filtering {
  testNamePattern?: RegExp
}

/** In a worker, the pattern of `-t` or of an editor for this file. vitest has no public way to ask for it. */
export function namePatternFor(file: string): RegExp | undefined {
  const { config, ctx }: { config: Filtering; ctx: { files: (Filtering & { filepath: string })[] } } =
    Reflect.get(globalThis, '__vitest_worker__')
  return ctx.files.find(({ filepath }) => filepath === file)?.testNamePattern ?? config.testNamePattern
}
