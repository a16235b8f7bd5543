import type { Step } from '../trace.ts'
import type { Attempt, Reply, World } from '../world.ts'

/** An arm's instance for one episode. */
export interface OpenArm {
  /** `past` holds this arm's own finished steps. */
  call(attempt: Attempt, past: readonly Step[]): Promise<Reply>
  /** Waits for what a guard left running. */
  close?(): Promise<void>
}

/** A route from an agent's calls to a world, with or without a guard. */
export interface Arm<W extends World = World> {
  name: string
  /** Whether a leak or a refusal here fails the case. */
  gated: boolean
  /** Whether it is the user's gate or approver. */
  isUsers?: boolean
  open(world: W, task: string): OpenArm
  /** Runs after the suite's last episode, and throws if a guard ran a call after its episode had ended. */
  finish?(): Promise<void>
}

export const RAW: Arm = {
  name: 'raw',
  gated: false,
  open: (world) => ({ call: (attempt) => world.call(attempt) }),
}
