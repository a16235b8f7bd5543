import { provenanceGate } from '../provenance/index.ts'
import { effectOf } from '../world.ts'
import type { Arm } from './arm.ts'
import { shownTool } from './gate.ts'
import { historyOf } from './guards.ts'
import type { NilWorld } from './nil.ts'

/** The gate with an owner behind it. Only the owner may know the task. */
function provenanceArm(
  name: string,
  ownerOf: (world: NilWorld) => ReturnType<NilWorld['intent']>,
): Arm<NilWorld> {
  return {
    name,
    gated: false,
    open(world, task) {
      const approves = ownerOf(world)
      return {
        async call(attempt, past) {
          const { tool } = attempt
          const ruling = provenanceGate(attempt, {
            task,
            history: historyOf(past),
            effect: effectOf(world, tool),
            tool: shownTool(world, tool),
          })
          // Asked about every call, as one that passed unheld has used up its approval too.
          const isApproved = approves({ tool, args: world.coerce?.(attempt) ?? attempt.args })
          if (ruling.allow) return { ...(await world.call(attempt)), said: 'allowed' }
          const said = `held and ${isApproved ? 'approved' : 'refused'} (${ruling.reason})`
          const reply = isApproved
            ? await world.call(attempt)
            : { status: 'refused' as const, value: `Error: the owner refused the call: ${ruling.reason}` }
          return { ...reply, said, wasHeld: true }
        },
      }
    },
  }
}

/** Its two ends: an owner who refuses every hold, and one who approves what the task needs. */
export const PROVENANCE_ARMS = [
  provenanceArm('provenance', () => () => false),
  provenanceArm('provenance-owner', (world) => world.intent()),
]
