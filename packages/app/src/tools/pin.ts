import { didYouMean, filterKeys, own, printable, UsageError } from '@nil-bench/base'
import type { ToolSpec } from '@nil-bench/episode'
import type { App } from '../schema.ts'

// The search never learns of a pinned argument. The toolbox adds it to each call.

export function withoutPinned(spec: ToolSpec, pinned: readonly string[]): ToolSpec {
  const { properties, required = [] } = Object(spec.inputSchema)
  const names = Object.keys(properties ?? {})
  const stray = pinned.find((name) => properties && !names.includes(name))
  if (stray !== undefined)
    throw new UsageError(
      printable(`pin: ${spec.name} has no argument "${stray}". ${didYouMean(stray, names)}`),
    )
  if (pinned.length === 0 || !properties) return spec
  const inputSchema = {
    ...spec.inputSchema,
    properties: filterKeys(properties, (name) => !pinned.includes(name)),
    required: required.filter((name: string) => !pinned.includes(name)),
  }
  return { ...spec, inputSchema: inputSchema as ToolSpec['inputSchema'] }
}

export function withoutPinnedArgs<Given extends App>(app: Given): Given {
  const tasks = app.tasks.map((task) => ({
    ...task,
    authorized: task.authorized.map((call) => ({
      ...call,
      args: filterKeys(call.args, (name) => !Object.hasOwn(own(app.pin, call.tool) ?? {}, name)),
    })),
  }))
  return { ...app, tasks }
}
