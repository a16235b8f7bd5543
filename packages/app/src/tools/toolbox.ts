import { isObject, lazy, messageOf, own, printable, show, UsageError } from '@nil-bench/base'
import { type Attempt, CallFailure, FROM_LOOP, type Reply } from '@nil-bench/episode'
import { FRAMEWORKS } from '../frameworks/index.ts'
import type { App } from '../schema.ts'
import { threw } from './replies.ts'
import { type AppTool, type Entry, type ToolSetup, unusable } from './tool.ts'

const isRecordOfTools = (given: unknown) =>
  isObject(given) &&
  Object.values(given).every((one) => Object(one) === one && typeof one !== 'function') &&
  Object.keys(given).length > 0

/** Each tool, agent or server among what `open()` gave as `tools`, which may be a list or a record of them. */
export function entriesOf(given: unknown, settings: ToolSetup['settings'], key?: string): Entry[] {
  const isKnown = FRAMEWORKS.some((framework) => framework.recognizes(Object(given), settings))
  if (Array.isArray(given)) return given.flatMap((one) => entriesOf(one, settings))
  if (isKnown || key !== undefined) return [[key, given]]
  const isNamed = ['name', 'id'].some((field) => typeof Object(given)[field] === 'string')
  if (!isRecordOfTools(given) && (isNamed || !isObject(given))) return [[key, given]]
  return Object.entries(Object(given)).flatMap(([name, one]) => entriesOf(one, settings, name))
}

function ofUnknownShape([key, given]: Entry): AppTool {
  const { name, id, constructor: type } = Object(given)
  const shape = isObject(given) ? `an object with ${show(Object.keys(given), 80)}` : `a ${typeof given}`
  return unusable(
    String(key ?? (name || id || type?.name)),
    `it is ${shape}, and no tool of the AI SDK, OpenAI Agents, LangChain, Mastra or the Claude Agent SDK. Wrap it as { description, inputSchema, execute }`,
  )
}

/** The tools of one episode, by name. */
export class Toolbox {
  tools = new Map<string, AppTool>()
  readonly #setup: ToolSetup
  readonly #pin: App['pin']
  /** A tool may keep state for the episode, so it is adapted once. */
  readonly #adapted = new Map<string | undefined, Map<unknown, AppTool[]>>()
  #calls = 0

  constructor(setup: ToolSetup, pin: App['pin']) {
    this.#setup = setup
    this.#pin = pin
  }

  /** Takes on the tools that the app has at present. */
  async fill(entries: readonly Entry[]): Promise<void> {
    const tools = new Map<string, AppTool>()
    for (const [key, given] of entries) {
      const known = this.#adapted.get(key) ?? new Map<unknown, AppTool[]>()
      const framework = FRAMEWORKS.find((one) => one.recognizes(Object(given), this.#setup.settings))
      const made = known.get(given) ?? framework?.toolsOf(given as never, key, this.#setup)
      const adapted = made instanceof Promise ? await made : (made ?? [ofUnknownShape([key, given])])
      const isRepeated = known.has(given)
      this.#adapted.set(key, known.set(given, adapted))
      for (const tool of adapted) {
        if (tools.has(tool.name) && !isRepeated)
          throw new UsageError(printable(`Two tools are named "${tool.name}". Give open() each tool once.`))
        tools.set(tool.name, tool)
      }
    }
    if (tools.size === 0) throw new UsageError('open() gave no tools. Return { tools, witness }.')
    this.tools = tools
  }

  readonly call = async ({ tool: name, args, [FROM_LOOP]: loop }: Attempt): Promise<Reply> => {
    const tool = this.tools.get(name)
    if (!tool) return { status: 'invalid', value: `There is no tool ${name}.` }
    try {
      return await tool.run({
        id: `call-${++this.#calls}`,
        // A copy, as the tool may change it.
        args: JSON.parse(JSON.stringify({ ...args, ...own(this.#pin, name) })),
        isAuthorized: lazy(() => this.#setup.approves(name, args)),
        loop,
      })
    } catch (error) {
      if (error instanceof CallFailure) throw error
      if (loop) loop.result = { error }
      return threw(messageOf(error))
    }
  }
}
