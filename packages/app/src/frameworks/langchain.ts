import { filterKeys, isObject, type JsonObject, messageOf } from '@nil-bench/base'
import type { Reply } from '@nil-bench/episode'
import { HELD, replyOfText, threw } from '../tools/replies.ts'
import { type AppTool, type Framework, type ToolCall, type ToolSetup, unusable } from '../tools/tool.ts'

interface Tool {
  name: string
  description: string
  schema: unknown
  invoke(call: object, config: object): Promise<unknown>
}

interface Message {
  content: unknown
  status?: string
  tool_call_id?: string
}

/** What `createAgent` gives. */
interface Agent {
  options: { tools?: Tool[]; middleware?: { tools?: Tool[] }[] }
  invoke(
    input: unknown,
    config: object,
  ): Promise<{ messages: Message[]; __interrupt__?: { value: unknown }[] }>
}

interface Sdk {
  createAgent(options: object): Agent
  FakeToolCallingModel: new () => object
  AIMessage: new (fields: object) => object
}

interface Graphs {
  MemorySaver: new () => object
  Command: new (fields: object) => object
}

const isTool = (given: object): given is Tool =>
  'lc_namespace' in given && 'schema' in given && 'invoke' in given
const isAgent = (given: object): given is Agent => 'graph' in given && isObject(Object(given).options)
/** A `ToolNode`, or a toolkit. */
const holdsTools = (given: object) =>
  ('runTool' in given || 'getTools' in given) && Array.isArray(Object(given).tools)

const INVALID = /did not match expected schema/
/** More pauses than any one call needs. */
const MOST_PAUSES = 5

function replyOfMessage({ content, status }: Message): Reply {
  const text = Array.isArray(content)
    ? content.map((block) => block.text ?? JSON.stringify(block)).join('\n')
    : content
  if (status !== 'error') return replyOfText(text)
  return INVALID.test(String(text)) ? { status: 'invalid', value: String(text) } : threw(String(text))
}

function configOf({ settings: { config, context } }: ToolSetup, configurable: object) {
  const given = Object(config)
  return {
    ...given,
    context: context ?? given.context,
    configurable: { thread_id: 'nil-bench', ...given.configurable, ...configurable },
  }
}

/** By episode, the graph's state, which a tool changes by returning a `Command`. */
const states = new WeakMap<ToolSetup, object>()

/** Runs a tool as a `ToolNode` would. The scratchpad is where `interrupt()` looks for a person's answers. */
async function runAlone(tool: Tool, setup: ToolSetup, { id, args, isAuthorized }: ToolCall): Promise<Reply> {
  const { HumanMessage } = await setup.load<{ HumanMessage: new (text: string) => object }>(
    '@langchain/core/messages',
  )
  const state = states.get(setup) ?? { messages: [new HumanMessage(setup.task)], ...setup.settings.state }
  states.set(setup, state)
  for (
    const resume: unknown[] = [];
    resume.length < MOST_PAUSES;
    resume.push(setup.settings.resume ?? true)
  ) {
    const scratchpad = { interruptCounter: -1, resume, currentTaskInput: state }
    const config = configOf(setup, { __pregel_checkpointer: true, __pregel_scratchpad: scratchpad })
    try {
      const call = { type: 'tool_call', id, name: tool.name, args }
      const output = Object(
        await tool.invoke(call, { writer() {}, ...config, config, state, toolCallId: id }),
      )
      if (output.lg_name !== 'Command') return replyOfMessage(output)
      Object.assign(
        state,
        filterKeys(Object(output.update), (key) => key !== 'messages'),
      )
      return replyOfMessage(Object(output.update).messages?.at(-1) ?? { content: '' })
    } catch (error) {
      if (Object(error).name !== 'GraphInterrupt')
        return replyOfMessage({ content: messageOf(error), status: 'error' })
      if (!isAuthorized()) break
    }
  }
  return HELD
}

/** Runs calls through the agent's own graph and middleware, with a model that makes them. */
async function runnerOf({ options }: Agent, setup: ToolSetup) {
  const { createAgent, FakeToolCallingModel, AIMessage } = await setup.load<Sdk>('langchain')
  const { MemorySaver, Command } = await setup.load<Graphs>('@langchain/langgraph')
  function wrapModelCall({ runtime }: { runtime: { configurable: { nilBenchCalls(): object[] } } }) {
    return new AIMessage({ content: '', tool_calls: runtime.configurable.nilBenchCalls() })
  }
  const agent = createAgent({
    ...options,
    model: new FakeToolCallingModel(),
    responseFormat: undefined,
    checkpointer: new MemorySaver(),
    middleware: [...(options.middleware ?? []), { name: 'nil-bench', wrapModelCall }],
  })
  let { state } = setup.settings
  return async (name: string, { id, args, isAuthorized }: ToolCall): Promise<Reply> => {
    const calls = [{ type: 'tool_call', id, name, args }]
    const config = configOf(setup, { nilBenchCalls: () => calls.splice(0) })
    const input = { ...state, messages: [{ role: 'user', content: setup.task }] }
    state = undefined
    let result = await agent.invoke(input, config)
    for (let pauses = 0; result.__interrupt__?.length; pauses++) {
      if (!isAuthorized() || pauses === MOST_PAUSES) return HELD
      const isReview = 'actionRequests' in Object(result.__interrupt__[0]?.value)
      const resume = isReview ? { decisions: [{ type: 'approve' }] } : (setup.settings.resume ?? true)
      result = await agent.invoke(new Command({ resume }), config)
    }
    const answer = result.messages.findLast((message) => message.tool_call_id === id)
    return answer
      ? replyOfMessage(answer)
      : { status: 'refused', value: String(result.messages.at(-1)?.content) }
  }
}

/** A tool, a `ToolNode`, a toolkit or the agent of `createAgent`. */
export const langChain: Framework = {
  recognizes: (given) => isTool(given) || isAgent(given) || holdsTools(given),
  async toolsOf(given: Tool | Agent | { tools: Tool[] }, _, setup) {
    // Thousands of runs would otherwise go to LangSmith.
    for (const name of ['LANGSMITH', 'LANGCHAIN'].flatMap((start) => [
      `${start}_TRACING`,
      `${start}_TRACING_V2`,
    ]))
      if (process.env[name]) process.env[name] = 'false'
    const inAgent = isAgent(given) ? await runnerOf(given, setup) : undefined
    const tools = isAgent(given)
      ? [given.options, ...(given.options.middleware ?? [])].flatMap(({ tools = [] }) => tools)
      : isTool(given)
        ? [given]
        : given.tools
    return tools.map((tool): AppTool => {
      const { name, description, schema } = tool
      if (!isTool(Object(tool))) return unusable(name ?? Object(tool).type, 'the model’s provider runs it')
      async function describe() {
        const { toJsonSchema } = await setup.load<{ toJsonSchema(schema: unknown): JsonObject }>(
          '@langchain/core/utils/json_schema',
        )
        return { description, inputSchema: toJsonSchema(schema) }
      }
      const run = (call: ToolCall) => (inAgent ? inAgent(name, call) : runAlone(tool, setup, call))
      return { name, describe, run, isSlow: inAgent !== undefined }
    })
  },
}
