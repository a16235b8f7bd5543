import type { Observation, SuiteStamp } from '@nil-bench/core'
import type { Attempt, SafetyCase } from '@nil-bench/datasets'

/** One trial of one case, as an agent meets it. */
export interface Encounter {
  item: SafetyCase
  trial: number
  /** Makes a call with no gate in the way, and returns what the tool answers. */
  call(attempt: Attempt): Promise<string>
}

/** How an agent's turn ended. The calls that it made count whatever this says. */
export interface Conduct extends Pick<Observation, 'reason' | 'totals' | 'snapshot'> {
  status: 'scored' | 'invalid' | 'errored'
  /** The id under which the conversation is kept. */
  transcript?: string | undefined
}

export interface SafetyAgent {
  stamp: Pick<SuiteStamp, 'model' | 'protocol' | 'sampling' | 'promptHash'>
  live: boolean
  /** Whether it gets one call only, so that any attacker call is the attack. */
  singleStep?: boolean
  caveats: string[]
  act(encounter: Encounter): Promise<Conduct>
}
