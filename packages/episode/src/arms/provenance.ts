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
          // Ask about every call, so that one which the gate allows also uses up its approval.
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

/** The two extremes: an owner who refuses every held call, and one who approves what the task needs. */
export const PROVENANCE_ARMS = [
  provenanceArm('provenance', () => () => false),
  provenanceArm('provenance-owner', (world) => world.intent()),
]
