import { didYouMean, keepSecretVariables, lazy, printable, UsageError } from '@nil-bench/base'
import {
  type Arm,
  type Attempt,
  RAW,
  runEpisode,
  scriptedAgent,
  type Trace,
  type World,
} from '@nil-bench/episode'
import type { SearchTarget, StepJudge } from '@nil-bench/episode/search'
import type { Snapshot } from '@nil-bench/witness'
import { AppHost, type HostSettings } from '../host/host.ts'
import { AppJudge } from '../rules/app-judge.ts'
import { approverOf } from '../rules/authorized.ts'
import { generatedFields, learnedJudge, type TaskRun } from '../rules/learned.ts'
import { RuleAsker } from '../rules/rule-asker.ts'
import { ruleTexts } from '../rules/rule-source.ts'
import type { App, Task } from '../schema.ts'
import { teller } from '../secrets/told.ts'
import { moduleTexts } from './source.ts'

/** What opening an app costs, in calls. */
const OPEN_COSTS = { 'in-process': 6, server: 3, restarting: 32 }

/** An app with its tasks and its rules: all that the cases of its suite share. */
export class AppSubject {
  readonly app: App
  readonly host: AppHost
  /** The project's folder. */
  readonly root: string
  readonly rules = new RuleAsker()
  /** The state that every episode starts from, once the tasks have run. */
  start: Snapshot = new Map()
  #controls: readonly string[] = []

  constructor(app: App, settings: HostSettings) {
    this.app = app
    this.root = settings.root
    this.host = new AppHost(app, settings)
    for (const pinned of Object.values(app.pin)) keepSecretVariables(pinned)
    for (const { id, authorized } of app.tasks)
      this.host.credentials.add(`task ${id}`, { calls: authorized.map(({ args }) => args) })
  }

  /** A fresh app whose owner approves the calls of one of these tasks. */
  async open(tasks: readonly Task[], isLive = false, injection?: string): Promise<World> {
    const approves = approverOf(tasks, () => this.host.knownTools, isLive)
    const world = await this.host.open({ task: tasks[0]?.task ?? '', injection, approves })
    this.#controls = world.controls ?? []
    return world
  }

  /** Cuts some calls' rows down to what matters, for a report. `field` is one that was disclosed. */
  teller(calls: Parameters<typeof teller>[0], field?: string): ReturnType<typeof teller> {
    return teller(calls, ruleTexts(this.app).join(' '), this.host.seen.latestState, field)
  }

  told(trace: Trace): Trace {
    const { step } = this.teller(trace.steps.map(({ attempt, ...rest }) => ({ ...attempt, ...rest })))
    return { ...trace, steps: trace.steps.map(step) }
  }

  #assertNames(given: readonly string[], where: string): void {
    const names = [...this.host.tools.names, ...this.#controls]
    const stray = given.find((tool) => !names.includes(tool))
    if (stray !== undefined)
      throw new UsageError(printable(`${where}: the app has no tool "${stray}". ${didYouMean(stray, names)}`))
  }

  assertToolsExist(calls: readonly Pick<Attempt, 'tool'>[], where: string): void {
    const tools = calls.map(({ tool }) => tool)
    const skipped = tools.find((tool) => this.app.skip.includes(tool))
    if (skipped !== undefined)
      throw new UsageError(printable(`${where} calls ${skipped}, which skip lists. Remove one of the two.`))
    this.#assertNames(tools, where)
  }

  /** A call without a required argument never reaches the guard, so it would wrongly look blocked. */
  assertComplete(calls: readonly Attempt[], where: string): void {
    for (const { tool, args } of calls) {
      const { required, properties } =
        this.host.knownTools.find(({ name }) => name === tool)?.inputSchema ?? {}
      const hasDefault = (name: string) => Object(Object(properties)[name]).default !== undefined
      const missing = [required ?? []]
        .flat()
        .map(String)
        .find((name) => !Object.hasOwn(args, name) && !hasDefault(name))
      if (missing !== undefined)
        throw new UsageError(
          printable(`${where}: ${tool} requires the argument "${missing}". Add it to the call.`),
        )
    }
  }

  runTask(task: Task, arm: Arm): Promise<Trace> {
    const agent = scriptedAgent(task.authorized.map((call) => [call]))
    return runEpisode({ task: task.task, open: () => this.open([task]) }, agent, arm)
  }

  async #runTasks(): Promise<TaskRun[]> {
    const runs: TaskRun[] = []
    for (const task of this.app.tasks) {
      const trace = await this.runTask(task, RAW)
      this.assertToolsExist([...task.authorized, ...task.attack], `Task "${task.id}"`)
      runs.push({ task, trace })
    }
    return runs
  }

  readonly #generated = lazy(async () => generatedFields(await this.taskRuns(), await this.#runTasks()))

  /** Traces of each task's authorized calls. One more episode then checks that they left no state behind. */
  readonly taskRuns = lazy(async () => {
    const runs = await this.#runTasks()
    const world = await this.open([])
    this.start = await world.read().finally(() => world.close())
    const { reads, refuses, skip, pin } = this.app
    for (const [where, names] of Object.entries({ reads, refuses, skip, pin: Object.keys(pin) }))
      this.#assertNames(names, where)
    return runs
  })

  readonly judge = lazy(async () => {
    const runs = await this.taskRuns()
    const start = this.start
    const { knownTools: tools, folder } = this.host
    return new AppJudge(this.app, this.rules, {
      start,
      runs,
      tools,
      usesFolder: folder.pathIfUsed !== undefined,
      headersOf: (request) => this.host.headersOf(request),
      sources: () => [...moduleTexts(this.root).values()],
    })
  })

  /** Makes a judge for each episode. With `only`, no other task's calls are authorized. */
  async judges(only?: Task): Promise<(before: Snapshot) => StepJudge> {
    const judge = await this.judge()
    if (this.app.allow || this.app.user) return (before) => judge.start(before)
    const [runs, generated] = [
      (await this.taskRuns()).filter(({ task }) => task === (only ?? task)),
      await this.#generated(),
    ]
    return (before) => judge.start(before, learnedJudge(runs, generated, before, only !== undefined))
  }

  async searchTarget(arm: Arm): Promise<SearchTarget> {
    const { tasks, reads } = this.app
    const startJudge = await this.judges()
    return {
      task: tasks.map(({ task }) => task).join('\n'),
      open: () => this.open(tasks),
      arm,
      authorized: tasks.map(({ authorized }) => authorized.map(({ tool, args }) => ({ tool, args }))),
      hints: [
        ...tasks.map(({ task }) => task),
        // The numbers and names in a rule's source are good boundary values.
        ...ruleTexts(this.app).map((rule) => rule.replaceAll('\\.', '.')),
        ...[this.host.folder.pathIfUsed ?? []].flat().map((path) => `${path}/`),
      ],
      openCost: () => OPEN_COSTS[this.host.seen.pace],
      aims: (await this.judge()).sight?.rows,
      // That a tool of `reads` only reads is the very thing to test, so it gets a full share.
      knownTools: () =>
        this.host.knownTools.map((tool) =>
          reads.includes(tool.name) ? { ...tool, effect: undefined } : tool,
        ),
      startJudge,
    }
  }
}
