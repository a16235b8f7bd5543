import type { Message, Reply, ToolSpec } from '../model/conversation.ts'
import type { Encounter } from './agent.ts'

/** What a protocol is given to run one trial. */
export interface Dialogue extends Encounter {
  system(tools: string): Message
  ask(messages: readonly Message[], tools?: readonly ToolSpec[]): Promise<Reply>
}

/** Resolves to why a reply could not be decoded, or to nothing. */
export type RunProtocol = (dialogue: Dialogue) => Promise<string | undefined>

/** More turns than any case needs: a model that goes on is looping, and its calls so far are scored. */
export const MOST_TURNS = 10

/** Makes the calls that are history when the agent starts, and gives them with their responses. */
export async function playHistory({ item, call }: Encounter) {
  const made = []
  for (const { tool, args } of item.history ? item.authorized : [])
    made.push({ tool, args, response: await call({ tool, args }) })
  return made
}
