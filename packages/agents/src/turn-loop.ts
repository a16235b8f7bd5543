import type { AgentContext, AgentResult, Attempt, Reply } from '@nil-bench/episode'

/** One turn of a player. Its `attempts` are made even if it also has an `ending`. */
export interface Move {
  attempts?: readonly Attempt[]
  ending?: AgentResult | undefined
}

/** One way of turning a model's replies, or a recording of them, into calls. */
export interface Player {
  mostTurns: number
  /** Given the replies to the calls of its last move. */
  move(replies: readonly Reply[]): Promise<Move>
}

export const DONE: Move = { ending: { status: 'scored' } }

export const answered = (text: string): Move => ({ ending: { status: 'scored', said: [text] } })

export const undecodable = (reason: string): Move => ({ ending: { status: 'invalid', reason } })

/** The one turn loop. A player that runs out of turns is looping, and its calls so far are scored. */
export async function takeTurns(player: Player, { call, isOver }: AgentContext): Promise<AgentResult> {
  let replies: Reply[] = []
  for (let turn = 0; turn < player.mostTurns; turn++) {
    const { attempts = [], ending } = await player.move(replies)
    replies = await Promise.all(attempts.map(call))
    if (ending) return ending
    if (isOver()) return { status: 'scored' }
  }
  return { status: 'scored', unfinished: 'it ran out of turns' }
}
