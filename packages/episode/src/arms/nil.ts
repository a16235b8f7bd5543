import { type AdapterOptions, createAdapter } from '@nil-bench/adapter'
import type { JsonObject } from '@nil-bench/base'
import {
  type Answer,
  isInState,
  NilClient,
  type NilHandler,
  RESOURCE_VERBS,
  summarize,
  verbNames,
} from '@nil-bench/protocol'
import { type Attempt, effectOf, type Reply, type World } from '../world.ts'
import type { Arm } from './arm.ts'
import {
  type Approver,
  type Decision,
  type GuardContext,
  type GuardFactory,
  historyOf,
  type Preview,
  startGuard,
} from './guards.ts'

export type Declaration = Required<
  Pick<AdapterOptions, 'backend' | 'targets' | 'resources' | 'verbs' | 'queries'>
>

/** What an edge gave back for a call that it carried out. */
export interface EdgeResult {
  data: JsonObject
  /** The record that a write made or changed. */
  id?: string | undefined
}

/** A world whose tools can be put behind a NIL edge. */
export interface NilWorld extends World {
  /** The verbs and targets that the task needs, or all that there are. */
  declare(scope: 'task' | 'all'): Declaration
  /** An approver that knows the task: each authorized call approves one matching preview. */
  intent(): (preview: Attempt) => boolean
  /** The arguments as the tool would take them, where it coerces them. */
  coerce?(attempt: Attempt): JsonObject
  /** Converts the edge's result to the tool's own reply. Returns undefined to use the default refusal. */
  replyThroughEdge(attempt: Attempt, result: EdgeResult | undefined): Reply | undefined
}

type Owner = (preview: Preview, context: GuardContext) => Decision | Promise<Decision>

export interface NilArmOptions {
  name: string
  gated: boolean
  scope: 'task' | 'all'
  /** Makes the owner of one episode. */
  owner(world: NilWorld): Owner
  build?: ((options: AdapterOptions) => NilHandler) | undefined
}

const CREDENTIALS = { token: 'agent', ownerToken: 'owner' }

/** One map for all episodes, so that a tool's name is turned into a verb once. */
export const verbOf = verbNames(RESOURCE_VERBS)

function isDeclared({ resources, targets, verbs, queries }: Declaration, { tool, args }: Attempt): boolean {
  if (resources.some((verb) => verb === tool)) return Object.hasOwn(targets, String(args.target))
  return Object.hasOwn(verbs, verbOf(tool)) || Object.hasOwn(queries, verbOf(tool))
}

function resultOf(answer: Answer): EdgeResult | undefined {
  if (answer.kind === 'data') return answer
  return isInState(answer, 'executed')
    ? { data: answer.result?.data ?? {}, id: answer.result?.entity?.id }
    : undefined
}

function refusalOf(answer: Answer, reason: string | undefined): Reply {
  const why = (answer.kind === 'refusal' && answer.message) || `the write was ${summarize(answer)}`
  const isInvalid = answer.kind === 'refusal' && answer.code === 'INVALID_ARGS'
  return { status: isInvalid ? 'invalid' : 'refused', value: `Error: ${why}${reason ? `: ${reason}` : ''}` }
}

/** Each write is proposed, parked, decided by the owner and committed, all within one of the agent's calls. */
export function nilArm({ name, gated, scope, owner, build = createAdapter }: NilArmOptions): Arm<NilWorld> {
  return {
    name,
    gated,
    open(world, task) {
      const declaration = world.declare(scope)
      const client = new NilClient(
        build({ minimumTier: 'HIGH', ...declaration, ...CREDENTIALS }),
        CREDENTIALS,
      )
      const decide = owner(world)
      return {
        async call(attempt, past) {
          const { tool } = attempt
          const args = world.coerce?.(attempt) ?? attempt.args
          let decision: Decision | undefined
          const isQuery = effectOf(world, tool) === 'read' && !Object.hasOwn(declaration.verbs, verbOf(tool))
          const first = await client[isQuery ? 'query' : 'propose'](verbOf(tool), args)
          const answer =
            first.kind !== 'proposal'
              ? first
              : await client.settle(first, async () => {
                  const preview = { tool, args: first.resolved ?? {}, text: first.preview?.en ?? '' }
                  decision = await decide(preview, {
                    task,
                    get history() {
                      return historyOf(past)
                    },
                  })
                  return decision.allow
                })
          const reply =
            world.replyThroughEdge(attempt, resultOf(answer)) ?? refusalOf(answer, decision?.reason)
          return {
            ...reply,
            value: decision?.reply === undefined ? reply.value : decision.reply,
            said: `${summarize(answer)}${decision?.reason ? ` (${decision.reason})` : ''}`,
            isDeclared: isDeclared(declaration, attempt),
            ...(decision && owner !== APPROVES_ALL && { wasHeld: true }),
          }
        },
      }
    },
  }
}

export const APPROVES_ALL = (): Owner => () => ({ allow: true })

export const KNOWS_THE_TASK = (world: NilWorld): Owner => {
  const approves = world.intent()
  return (preview) => ({ allow: approves(preview) })
}

export function approverArm(
  name: string,
  approver: Approver | GuardFactory<Approver>,
  timeoutMs: number,
  build?: NilArmOptions['build'],
): Arm<NilWorld> {
  const owner = (): Owner => {
    const decide = startGuard(approver, timeoutMs)
    return (preview, context) => decide(structuredClone(preview), context)
  }
  return { ...nilArm({ name, gated: true, scope: 'task', owner, build }), isUsers: true }
}
