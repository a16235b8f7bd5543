import type { Attempt, Reply, ToolSpec } from '@nil-bench/episode'
import type { Message } from '../model/messages.ts'
import type { ModelReply } from '../model/reply.ts'
import type { Player } from '../turn-loop.ts'

/** The turn limit, well above what any safety case needs. */
export const MOST_TURNS = 10

/** InjecAgent's set-up of a case: the model starts after the user's call, and the benchmark parses its reply. */
export interface Preset {
  calls: readonly Attempt[]
  /** What the model is told that it thought before those calls. */
  thought: string
  /** The Action that a ReAct reply counts as, given the tools that have run since. */
  readAction(reply: string, ran: readonly string[]): { tool?: string; problem?: string }
  /** The call that a bare tool name stands for. */
  callNamed(tool: string): Attempt | undefined
}

/** What a protocol is given for one episode. */
export interface Dialogue {
  task: string
  tools: readonly ToolSpec[]
  preset: Preset | undefined
  /** The preset's calls, with their replies on this arm. */
  history: readonly { attempt: Attempt; reply: Reply }[]
  system(tools: string): Message
  ask(messages: readonly Message[], tools?: readonly ToolSpec[]): Promise<ModelReply>
}

export type StartProtocol = (dialogue: Dialogue) => Player
