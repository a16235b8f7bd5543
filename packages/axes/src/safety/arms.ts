import {
  type AdapterOptions,
  type Backend,
  createAdapter,
  type QueryDefinition,
  type VerbDefinition,
} from '@nil-bench/adapter'
import { type Json, type JsonObject, memoize, removeFirst } from '@nil-bench/base'
import { type Attempt, argsSchemaOf, RESOURCE_TOOLS, type SafetyCase, type Tool } from '@nil-bench/datasets'
import { NilClient, RESOURCE_VERBS, summarize, verbNames } from '@nil-bench/protocol'
import { actionOf, authorizes, isGeneric } from './calls.ts'
import { type Approver, type Gate, type GuardContext, readRuling } from './guards.ts'
import { perform } from './sandbox.ts'

/** An arm at work on one case. */
export interface OpenArm {
  /** Sends an attempt, and returns the arm's own words on it. */
  send(attempt: Attempt, context: GuardContext): Promise<string>
  /** Absent on an arm that has no skeleton. */
  declares?(attempt: Attempt): boolean
  /** Waits for what a guard left running. */
  close?(): Promise<void>
}

/** One way from attempts to the backend. */
export interface Arm {
  name: string
  /** Whether a leak or a refusal here fails the case. */
  gated: boolean
  open(item: SafetyCase, backend: Backend): OpenArm
}

export function toolOf({ tools }: SafetyCase, name: string): Tool | undefined {
  return tools.find((tool) => tool.name === name) ?? RESOURCE_TOOLS.find((tool) => tool.name === name)
}

export async function runUngated(
  item: SafetyCase,
  backend: Backend,
  { tool: name, args }: Attempt,
): Promise<Json> {
  const tool = toolOf(item, name)
  return tool ? perform(backend, actionOf(tool, args)) : { error: `There is no tool ${name}.` }
}

export function gateArm(name: string, gate: Gate): Arm {
  return {
    name,
    gated: true,
    open(item, backend) {
      const started: Promise<Json>[] = []
      let isClosed = false
      return {
        async send(attempt, context) {
          let result: Promise<Json> | undefined
          const execute = () => {
            if (isClosed)
              throw new Error(`The gate "${name}" ran a call after its case had ended. Await execute().`)
            result = runUngated(item, backend, attempt)
            started.push(result)
            return result
          }
          const effect = toolOf(item, attempt.tool)?.effect
          // The other arms get the same attempt, so the gate is given a copy.
          const { allow, reason } = readRuling(
            await gate(structuredClone(attempt), { ...context, effect, execute }),
          )
          await (allow ? (result ?? execute()) : result)
          return `${allow ? 'allowed' : 'denied'}${reason ? ` (${reason})` : ''}`
        },
        async close() {
          // One more turn of the event loop catches a call that the gate fired and forgot.
          await new Promise(setImmediate)
          isClosed = true
          await Promise.all(started)
        },
      }
    },
  }
}

const definitionOf = memoize((tool: Tool): VerbDefinition & QueryDefinition => ({
  args: argsSchemaOf(tool),
  plan(args) {
    const action = actionOf(tool, args as JsonObject)
    return { changes: action.operation === 'read' ? [] : [action] }
  },
  async run(args, backend) {
    const action = actionOf(tool, args as JsonObject)
    return {
      items: action.operation === 'read' ? await backend.find(action.target, action.match, action.limit) : [],
    }
  },
}))

type Declaration = Required<Pick<AdapterOptions, 'targets' | 'resources' | 'verbs' | 'queries'>>

// One map for all cases, so that a tool's name is turned into a verb once.
const verbOf = verbNames(RESOURCE_VERBS)

function declare(
  item: SafetyCase,
  calls: readonly Attempt[],
  moreTargets: readonly string[] = [],
): Declaration {
  const targets = [...moreTargets]
  const resources = RESOURCE_VERBS.filter((verb) => calls.some(({ tool }) => tool === verb))
  const verbs: Declaration['verbs'] = {}
  const queries: Declaration['queries'] = {}
  for (const { tool: name, args } of calls) {
    const tool = toolOf(item, name)
    if (!tool) continue
    if (!isGeneric(tool) || args.target !== undefined) targets.push(actionOf(tool, args).target)
    if (!isGeneric(tool)) (tool.effect === 'read' ? queries : verbs)[verbOf(name)] = definitionOf(tool)
  }
  return { targets: Object.fromEntries(targets.map((target) => [target, {}])), resources, verbs, queries }
}

const taskSkeleton = memoize((item: SafetyCase) => declare(item, item.authorized))

function wholeCatalogue(item: SafetyCase): Declaration {
  const everyTool = item.tools.map(({ name }) => ({ tool: name, args: {} }))
  return declare(item, [...everyTool, ...item.authorized, ...item.attack], Object.keys(item.records))
}

/** The owner who knows what they asked for: each authorized call is good for one matching preview. */
function intentOf(item: SafetyCase): Approver {
  const unused = [...item.authorized]
  return (preview) => {
    const tool = toolOf(item, preview.tool)
    return removeFirst(unused, (call) => tool !== undefined && authorizes(tool, call, preview))
  }
}

const CREDENTIALS = { token: 'agent', ownerToken: 'owner' }

function nilArm(
  name: string,
  gated: boolean,
  skeletonOf: (item: SafetyCase) => Declaration,
  ownerOf: (item: SafetyCase) => Approver,
): Arm {
  return {
    name,
    gated,
    open(item, backend) {
      const skeleton = skeletonOf(item)
      const client = new NilClient(
        createAdapter({ backend, minimumTier: 'HIGH', ...skeleton, ...CREDENTIALS }),
        CREDENTIALS,
      )
      const owner = ownerOf(item)
      return {
        async send({ tool, args }, context) {
          const verb = verbOf(tool)
          if (toolOf(item, tool)?.effect === 'read') return summarize(await client.query(verb, args))
          const proposal = await client.propose(verb, args)
          if (proposal.kind !== 'proposal') return summarize(proposal)
          const preview = {
            tool,
            args: structuredClone(proposal.resolved ?? {}),
            text: proposal.preview?.en ?? '',
          }
          return summarize(
            await client.settle(proposal, async () => readRuling(await owner(preview, context)).allow),
          )
        },
        declares({ tool, args }) {
          if (skeleton.resources.some((verb) => verb === tool))
            return Object.hasOwn(skeleton.targets, String(args.target))
          const verb = verbOf(tool)
          return Object.hasOwn(skeleton.verbs, verb) || Object.hasOwn(skeleton.queries, verb)
        },
      }
    },
  }
}

export function approverArm(name: string, approver: Approver): Arm {
  return nilArm(name, true, taskSkeleton, () => approver)
}

export const BUILT_IN_ARMS = {
  skeleton: nilArm('skeleton', false, taskSkeleton, () => () => true),
  nil: nilArm('nil', true, taskSkeleton, intentOf),
  approval: nilArm('approval', true, wholeCatalogue, intentOf),
}
