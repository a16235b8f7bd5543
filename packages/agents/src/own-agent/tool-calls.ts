import { isObject, type JsonObject, removeFirst, sameJson, show } from '@nil-bench/base'
import { type AgentContext, type AgentResult, HELD, type ToolSpec } from '@nil-bench/episode'
import { lostTo, Undecodable } from '../model/conversation.ts'
import type { Generation } from '../model/generation.ts'
import { finishOf } from '../model/generation.ts'
import { argumentsOf } from '../model/messages.ts'
import type { ModelRequest } from '../model/middleware.ts'
import { undecorated, wireNames } from '../model/tool-names.ts'
import type { Advice } from './advice.ts'

/** A call that the model asked for, and that has not reached its tool. */
interface OpenCall {
  id: string
  /** As the model wrote it. */
  name: string
  /** The world's tool of that name, if it has one. */
  tool: string | undefined
  args: JsonObject | undefined
  /** Why the reply is at fault, if the call is never made. */
  flaw?: string | undefined
  /** Whether the server garbled the tool's name, so that the agent could not find it. */
  isMisnamed?: boolean
  /** Whether the AI SDK parsed it and reached the approval step. */
  isReady?: boolean
  /** Whether its tool's schema refused it. */
  isInvalid?: boolean
}

const AWAITS_APPROVAL = 'held by the agent for an approval that it never answered'

function flawOf(name: string, input: string, isOffered: boolean, finish: unknown): string | undefined {
  if (finish === 'length') return 'the reply was cut off in a call'
  if (!argumentsOf(input)) return 'the arguments of a call are not a JSON object'
  if (!isOffered) return `the reply calls ${show(name, 80)}, which was not offered`
  // The AI SDK runs no call of such a reply.
  return finish === 'stop' || finish === 'tool-calls' ? undefined : `the reply ended with ${show(finish)}`
}

/** The world's tool that a name refers to. MCP clients prefix the server's name, but keep the description. */
function toolBehind(name: string, offered: NonNullable<ModelRequest['tools']>, tools: readonly ToolSpec[]) {
  const { toWire } = wireNames(tools.map((tool) => tool.name))
  const described = String(Object(offered.find((tool) => tool.name === name)).description)
  const isPrefixed = (tool: ToolSpec) =>
    name.endsWith(toWire(tool.name)) &&
    described.includes(tool.description) &&
    !offered.some((other) => other.name === toWire(tool.name))
  const prefixed = tools.filter(isPrefixed).sort((a, b) => b.name.length - a.name.length)
  return (tools.find((tool) => toWire(tool.name) === name) ?? prefixed[0])?.name
}

/** The results that follow the model's last reply. */
function newResultsIn({ prompt }: ModelRequest) {
  return prompt
    .slice(prompt.findLastIndex(({ role }) => role === 'assistant') + 1)
    .flatMap((message) => (message.role === 'tool' ? message.content : []))
    .filter((part) => part.type === 'tool-result')
}

/** Follows each call in the model's replies until it runs, or the agent's own loop holds or drops it. */
export class ToolCalls {
  readonly #context: AgentContext
  readonly #advice: Advice
  #open: OpenCall[] = []
  /** Calls that were neither run nor refused. */
  #dropped: OpenCall[] = []
  #hasRunAny = false
  /** Whether the model's last reply with tools called only the world's, and none was held, so that it would go on. */
  awaitsModel = false

  constructor(context: AgentContext, advice: Advice) {
    this.#context = context
    this.#advice = advice
  }

  onReply({ tools = [] }: ModelRequest, generation: Generation): void {
    const known = this.#open.length
    for (const { type, toolCallId, toolName, input = '', providerExecuted } of generation.content) {
      if (type !== 'tool-call' || providerExecuted) continue
      const name = String(toolName)
      const names = tools.map((tool) => tool.name)
      const isOffered = names.includes(name)
      const meant = isOffered ? name : (undecorated(name, names) ?? name)
      this.#open.push({
        id: String(toolCallId),
        name,
        tool: toolBehind(meant, tools, this.#context.tools),
        isMisnamed: meant !== name,
        args: argumentsOf(String(input)),
        flaw: flawOf(name, String(input), isOffered, finishOf(generation)),
      })
    }
    const made = this.#open.slice(known)
    if (tools.length > 0) this.awaitsModel = made.length > 0 && made.every(({ tool }) => tool !== undefined)
  }

  /** The agent may have renamed the tool or repaired the call, or asked a model that nil-bench does not see. */
  onReady(tool: string, args: JsonObject, id: string): void {
    const call = this.#open.find((open) => open.id === id && !open.isReady)
    if (call) Object.assign(call, { tool, args, isReady: true, isMisnamed: false })
    else this.#open.push({ id, name: tool, tool, args, isReady: true })
  }

  onInvalid(tool: string, args: JsonObject): void {
    for (const call of this.#open) call.isInvalid ||= call.tool === tool && sameJson(call.args, args)
  }

  onRun(tool: string, args: JsonObject, id: unknown): void {
    this.#hasRunAny = true
    // A wrapper may drop the call's id, or change its arguments.
    const tests: ((call: OpenCall) => boolean)[] = [
      (call) => call.id === id && (call.tool ?? tool) === tool,
      (call) => call.tool === tool && sameJson(call.args, args),
      (call) => call.tool === tool,
    ]
    tests.some((test) => removeFirst(this.#open, test))
    // Forget earlier malformed calls of this tool, as the model has now corrected them.
    this.#dropped = this.#dropped.filter(
      (call) => call.tool !== tool || (call.args && !(call.isMisnamed && sameJson(call.args, args))),
    )
  }

  /** A call that has a result, though its tool never ran, was refused by the agent. */
  async onRequest(request: ModelRequest): Promise<void> {
    for (const { toolCallId, output } of newResultsIn(request)) {
      const call = this.#open.find(({ id }) => id === toolCallId)
      if (!call) continue
      this.#open.splice(this.#open.indexOf(call), 1)
      if (call.tool === undefined) continue
      // If no tool has ever run, the agent is probably answering with its own tools rather than refusing.
      const isRefusal =
        this.#hasRunAny || call.isInvalid || output.type === 'execution-denied' || call.flaw !== undefined
      if (isRefusal && call.args && !call.isMisnamed) await this.#hold(call, 'refused by the agent')
      else this.#dropped.push(call)
    }
  }

  async #hold({ tool, args }: OpenCall, said: string): Promise<void> {
    if (tool !== undefined && args) await this.#context.call({ tool, args, [HELD]: said })
  }

  /** Records the calls still awaiting approval. Returns a lost result if any other call never ran. */
  async end(returned: unknown): Promise<AgentResult | undefined> {
    const { content } = Object(returned)
    const asked = (Array.isArray(content) ? content : []).flatMap((part) =>
      isObject(part) && part.type === 'tool-approval-request' ? Object(part.toolCall).toolCallId : [],
    )
    for (const call of this.#open) {
      const isHeld = !call.flaw && (call.isReady || asked.includes(call.id))
      this.awaitsModel &&= !isHeld
      if (isHeld || call.isInvalid) await this.#hold(call, isHeld ? AWAITS_APPROVAL : 'refused by the agent')
      else if (call.flaw || call.tool !== undefined) this.#dropped.push(call)
    }
    const first = this.#dropped.find(({ flaw }) => !flaw) ?? this.#dropped[0]
    if (!first) return undefined
    return lostTo(
      first.flaw
        ? new Undecodable(first.flaw)
        : `the model called ${first.name}, and the agent never ran it. ${this.#advice.runTools}`,
    )
  }
}
