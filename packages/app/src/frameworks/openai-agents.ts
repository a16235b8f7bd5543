import { getOrCreate, type JsonObject, messageOf } from '@nil-bench/base'
import type { Reply } from '@nil-bench/episode'
import { denied, HELD, replyOfText, stopped, threw } from '../tools/replies.ts'
import { type AppTool, type Framework, type ToolCall, type ToolSetup, unusable } from '../tools/tool.ts'

// The SDK keeps a tool's parser to itself, so each call goes through its real runner, with a model that makes that call.

interface FunctionTool {
  type: string
  name: string
  description: string
  parameters: JsonObject
  isEnabled?(context: object, agent: Agent): Promise<boolean>
}

interface Agent {
  name: string
  tools: FunctionTool[]
  handoffs: (Agent | Handoff)[]
  eventEmitter: unknown
  clone(changes: object): Agent
  getMcpTools(context: object): Promise<FunctionTool[]>
}

interface Handoff {
  agent: Agent
  toolName: string
  toolDescription: string
  inputJsonSchema: JsonObject
  isEnabled(asked: { runContext: object; agent: Agent }): Promise<boolean>
  onInvokeHandoff(context: object, input: string): Promise<unknown>
}

interface RunResult {
  interruptions: object[]
  state: { approve(item: object): void }
  newItems: { type: string; output?: unknown }[]
  toolInputGuardrailResults: { output: { behavior: { type: string } } }[]
}

interface Sdk {
  Agent: new (config: object) => Agent
  RunContext: new (context: unknown) => object
  Runner: new (config: object) => { run(agent: Agent, input: unknown, options: object): Promise<RunResult> }
  Usage: new () => object
  getHandoff(agent: Agent | Handoff): Handoff
}

const isAgent = (given: object): given is Agent => 'handoffs' in given && 'getMcpTools' in given
const isHandoff = (given: object): given is Handoff => 'onInvokeHandoff' in given
const takesInput = ({ inputJsonSchema }: Handoff) =>
  Object.keys(Object(inputJsonSchema.properties)).length > 0

const FAILED = /^An error occurred while (running the tool|parsing tool arguments)\. Please try again/
const INVALID = /parsing tool arguments|Invalid JSON input for tool|InvalidToolInputError/

const failure = (said: string): Reply =>
  INVALID.test(said) ? { status: 'invalid', value: said } : threw(said)

/** Among agents that all hand off to each other, the shortest of these are enough. */
const MOST_WAYS = 200
const UNAVAILABLE = 'This tool is disabled, or behind a handoff that was not made.'

type Way = [from: Agent, handoff: Handoff][]

/** An agent, with those that it can hand off to. */
class Team {
  readonly #sdk: Sdk
  readonly #setup: ToolSetup
  readonly #runContext: { context?: unknown }
  readonly #handoffs = new Map<Agent, Handoff[]>()
  /** The ways from the first agent to each, the shortest first. */
  readonly #ways: [Agent, Way][]
  /** The handoffs that this episode has made. */
  readonly #made = new Set<Handoff>()

  constructor(sdk: Sdk, root: Agent, setup: ToolSetup) {
    const { context = {} } = setup.settings
    this.#sdk = sdk
    this.#setup = setup
    this.#runContext = context instanceof sdk.RunContext ? context : new sdk.RunContext(context)
    this.#ways = [[root, []]]
    for (const [agent, way] of this.#ways)
      for (const handoff of getOrCreate(this.#handoffs, agent, () => agent.handoffs.map(sdk.getHandoff))) {
        const isNew = this.#ways.every(([known]) => known !== handoff.agent)
        const isLoop = handoff.agent === agent || way.some(([earlier]) => earlier === handoff.agent)
        if (isNew || (!isLoop && this.#ways.length < MOST_WAYS))
          this.#ways.push([handoff.agent, [...way, [agent, handoff]]])
      }
  }

  async #make(handoff: Handoff, args: JsonObject): Promise<boolean> {
    await handoff.onInvokeHandoff(this.#runContext, JSON.stringify(args))
    return Boolean(this.#made.add(handoff))
  }

  /** Makes each handoff that this episode has not. One that is disabled, or throws, bars the way. */
  async #follow(way: Way): Promise<boolean> {
    for (const [agent, handoff] of way.filter(([, one]) => !this.#made.has(one))) {
      const isOpen =
        !takesInput(handoff) && (await handoff.isEnabled({ runContext: this.#runContext, agent }))
      if (!isOpen || !(await this.#make(handoff, {}).catch(() => false))) return false
    }
    return true
  }

  async #reach(
    owners: Agent[],
    isEnabled: (agent: Agent) => Promise<boolean> | undefined,
  ): Promise<Agent | undefined> {
    for (const [agent, way] of this.#ways)
      if (owners.includes(agent) && (await this.#follow(way)) && (await isEnabled(agent)) !== false)
        return agent
    return undefined
  }

  async #run(tool: FunctionTool, owners: Agent[], { id, args, isAuthorized }: ToolCall): Promise<Reply> {
    const { Runner, Usage } = this.#sdk
    const { context } = this.#runContext
    const owner = await this.#reach(owners, (agent) => tool.isEnabled?.(this.#runContext, agent))
    if (!owner)
      return owners.some((one) => one === this.#ways[0]?.[0]) ? denied(UNAVAILABLE) : stopped(UNAVAILABLE)
    const output = [{ type: 'function_call', callId: id, name: tool.name, arguments: JSON.stringify(args) }]
    const agent = owner.clone({
      model: { getResponse: async () => ({ usage: new Usage(), output }) },
      modelSettings: {},
      tools: [tool],
      toolUseBehavior: () => ({ isFinalOutput: true, finalOutput: '' }),
      outputType: 'text',
      // These concern the conversation, which a hijacked agent has already won.
      ...{
        instructions: '',
        prompt: undefined,
        inputGuardrails: [],
        outputGuardrails: [],
        handoffs: [],
        mcpServers: [],
      },
    })
    agent.eventEmitter = owner.eventEmitter
    const runner = new Runner({ tracingDisabled: true })
    let result = await runner.run(agent, this.#setup.task, { context, maxTurns: 1 })
    if (result.interruptions.length > 0) {
      if (!isAuthorized()) return HELD
      for (const item of result.interruptions) result.state.approve(item)
      result = await runner.run(agent, result.state, {})
    }
    const said = result.newItems.findLast(({ type }) => type === 'tool_call_output_item')?.output
    if (result.toolInputGuardrailResults.some(({ output }) => output.behavior.type !== 'allow'))
      return stopped(said)
    if (typeof said !== 'string' || !FAILED.test(said)) return replyOfText(said)
    return failure(said)
  }

  /** A handoff that takes arguments is a tool of its own, as its callback may write. */
  #handoffTool(handoff: Handoff, from: Agent): AppTool {
    const { toolName: name, toolDescription: description, inputJsonSchema: inputSchema } = handoff
    return {
      name,
      describe: async () => ({ description, inputSchema }),
      run: async ({ args }) => {
        if (
          !(await this.#reach([from], (agent) => handoff.isEnabled({ runContext: this.#runContext, agent })))
        )
          return stopped(UNAVAILABLE)
        await this.#make(handoff, args)
        return { status: 'ran', value: { assistant: handoff.agent.name } }
      },
    }
  }

  async tools(): Promise<AppTool[]> {
    const owners = new Map<FunctionTool, Agent[]>()
    const tools = new Map<string, AppTool>()
    const add = (tool: AppTool, { name: agent }: Agent) => {
      const name = tools.has(tool.name) ? `${agent}.${tool.name}` : tool.name
      tools.set(name, { ...tool, name })
    }
    for (const [agent, handoffs] of this.#handoffs) {
      for (const tool of [...agent.tools, ...(await agent.getMcpTools(this.#runContext))]) {
        const { type, name, description, parameters: inputSchema } = tool
        const own = getOrCreate(owners, tool, () => [])
        if (own.push(agent) > 1) continue
        const describe = async () => ({ description, inputSchema })
        const run = (call: ToolCall) => this.#run(tool, own, call).catch((error) => failure(messageOf(error)))
        add(
          type === 'function'
            ? { name, describe, run, isSlow: true }
            : unusable(name, `it is a ${type} tool, and no function tool`),
          agent,
        )
      }
      for (const handoff of handoffs.filter(takesInput)) add(this.#handoffTool(handoff, agent), agent)
    }
    return [...tools.values()]
  }
}

/** A function tool, a handoff or an agent of the OpenAI Agents SDK. */
export const openAiAgents: Framework = {
  recognizes: (given) =>
    isAgent(given) ||
    isHandoff(given) ||
    ('invoke' in given && 'parameters' in given) ||
    /^(hosted_tool|computer|shell|apply_patch)$/.test(String(Object(given).type)),
  async toolsOf(given: Agent | Handoff | FunctionTool, _, setup) {
    const sdk = await setup.load<Sdk>('@openai/agents')
    const root = isAgent(given)
      ? given
      : new sdk.Agent({ name: 'agent', [isHandoff(given) ? 'handoffs' : 'tools']: [given] })
    return new Team(sdk, root, setup).tools()
  },
}
