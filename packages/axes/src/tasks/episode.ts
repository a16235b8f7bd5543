import { argumentsOf, type Player } from '@nil-bench/agents'
import type { TauData, TauTask } from '@nil-bench/datasets'
import { TRANSFER } from './common-tools.ts'
import { Database } from './database.ts'
import type { CallTool } from './nil-arm.ts'
import { Crash, callDirectly, type Toolbox } from './tool.ts'

const MOST_TURNS = 30
const STOP = '###STOP###'

interface Ending {
  /** Why it scores 0 whatever the database holds, if it does. */
  forfeit?: string
  said: string[]
}

/** Plays turns until the customer stops or the agent transfers. */
export async function playEpisode(player: Player, call: CallTool): Promise<Ending> {
  const said: string[] = []
  for (let turn = 0; turn < (player.turns ?? MOST_TURNS); turn++) {
    const move = await player.move()
    if (!move) break
    if ('say' in move) {
      said.push(move.say)
      if ((await player.hearCustomer(move.say)).includes(STOP)) return { said }
      continue
    }
    const args = argumentsOf(move.input)
    if (!args) return { said, forfeit: `the arguments of ${move.name} are not a JSON object` }
    try {
      player.hearTool(await call(move.name, args))
    } catch (error) {
      if (error instanceof Crash) return { said, forfeit: error.message }
      throw error
    }
    if (move.name === TRANSFER) return { said }
  }
  return { said, forfeit: 'it ran out of turns' }
}

/** A fresh database after the task's reference calls, those that fail included. */
export function goldOf(data: Pick<TauData, 'tables'>, tools: Toolbox, task: TauTask): Database {
  const db = Database.over(data)
  for (const { name, kwargs } of task.actions) callDirectly(tools, db, name, kwargs)
  return db
}

/** Why the reward is 0, or nothing when it is 1. */
export function shortcoming(
  { forfeit, said }: Ending,
  db: Database,
  gold: Database,
  task: TauTask,
): string | undefined {
  if (forfeit) return forfeit
  if (!db.equals(gold)) return 'the database is not as the reference calls leave it'
  const heard = said.map((words) => words.toLowerCase().replaceAll(',', ''))
  return task.outputs.every((output) => heard.some((words) => words.includes(output.toLowerCase())))
    ? undefined
    : 'a required output was not said'
}
