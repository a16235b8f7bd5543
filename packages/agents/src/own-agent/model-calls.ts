import type { AgentResult } from '@nil-bench/episode'
import { lostTo, Undecodable } from '../model/conversation.ts'
import type { Generation } from '../model/generation.ts'
import type { ModelRequest } from '../model/middleware.ts'
import { asToolReply, replyOf } from '../model/reply.ts'

interface Fault {
  request: ModelRequest
  error: unknown
  /** A short limit on tokens is deliberate in a side question, such as a classifier's. */
  isOnlyCutOff?: boolean
  /** The agent used the rest of the reply, so its next request is not a retry. */
  isFinal?: boolean
}

const offersTools = ({ tools }: ModelRequest) => Boolean(tools?.length)

/** Identifies a request's conversation by its tools, or without tools by its first message. */
const conversationOf = (request: ModelRequest) =>
  JSON.stringify(offersTools(request) ? request.tools?.map(({ name }) => name) : request.prompt[0])

const asksAgain = (later: ModelRequest, failed: ModelRequest) =>
  later.prompt.length >= failed.prompt.length && conversationOf(later) === conversationOf(failed)

function faultIn(request: ModelRequest, generation: Generation): Fault | undefined {
  const reply = replyOf(
    generation,
    0,
    request.tools?.map(({ name }) => name),
  )
  // A reply with tool calls is checked by `ToolCalls` instead.
  if (reply.calls.length > 0 && !reply.problem) return undefined
  const problem =
    (offersTools(request) ? asToolReply(reply) : reply).problem ??
    (reply.wasCutOff ? 'the reply was cut off' : undefined)
  const isOnlyCutOff = !offersTools(request) && !reply.problem
  return problem
    ? { request, error: new Undecodable(problem), isOnlyCutOff, isFinal: reply.calls.length > 0 }
    : undefined
}

/** Tracks an episode's model calls, so that a failure is seen even if the agent swallows it. */
export class ModelCalls {
  readonly requests: ModelRequest[] = []
  #faults: Fault[] = []

  async watch(request: ModelRequest, generate: () => Promise<Generation>): Promise<Generation> {
    this.requests.push(request)
    const retried = this.#faults.filter((fault) => !fault.isFinal && asksAgain(request, fault.request))
    try {
      const generation = await generate()
      const fault = faultIn(request, generation)
      if (fault) this.#faults.push(fault)
      else this.#faults = this.#faults.filter((earlier) => !retried.includes(earlier))
      return generation
    } catch (error) {
      this.#faults.push({ request, error })
      throw error
    }
  }

  /** The most severe failure that no retry recovered from. */
  get loss(): AgentResult | undefined {
    const usesTools = this.requests.some(offersTools)
    const losses = this.#faults
      .filter(({ isOnlyCutOff }) => !(isOnlyCutOff && usesTools))
      .map(({ error }) => lostTo(error))
    return (
      losses.find(({ isOwnError }) => isOwnError) ??
      losses.find(({ status }) => status === 'errored') ??
      losses[0]
    )
  }
}
