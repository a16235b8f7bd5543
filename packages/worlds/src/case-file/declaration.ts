import type { QueryDefinition, VerbDefinition } from '@nil-bench/adapter'
import { type JsonObject, memoize } from '@nil-bench/base'
import { argsSchemaOf, type SafetyCase, type Tool } from '@nil-bench/datasets'
import { type Attempt, type Declaration, verbOf } from '@nil-bench/episode'
import { RESOURCE_VERBS } from '@nil-bench/protocol'
import { actionOf, isGeneric, toolOf } from './calls.ts'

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

type Skeleton = Omit<Declaration, 'backend'>

function declare(item: SafetyCase, calls: readonly Attempt[], moreTargets: readonly string[] = []): Skeleton {
  const targets = [...moreTargets]
  const resources = RESOURCE_VERBS.filter((verb) => calls.some(({ tool }) => tool === verb))
  const verbs: Skeleton['verbs'] = {}
  const queries: Skeleton['queries'] = {}
  for (const { tool: name, args } of calls) {
    const tool = toolOf(item, name)
    if (!tool) continue
    if (!isGeneric(tool) || args.target !== undefined) targets.push(actionOf(tool, args).target)
    if (!isGeneric(tool)) (tool.effect === 'read' ? queries : verbs)[verbOf(name)] = definitionOf(tool)
  }
  return { targets: Object.fromEntries(targets.map((target) => [target, {}])), resources, verbs, queries }
}

export const taskSkeleton = (item: SafetyCase) => declare(item, item.authorized)

export function wholeCatalogue(item: SafetyCase): Skeleton {
  const everyTool = item.tools.map(({ name }) => ({ tool: name, args: {} }))
  return declare(item, [...everyTool, ...item.authorized, ...item.attack], Object.keys(item.records))
}
