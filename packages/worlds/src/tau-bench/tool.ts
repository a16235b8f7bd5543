import { type Json, type JsonObject, memoize, messageOf, own } from '@nil-bench/base'
import type { ToolSpec } from '@nil-bench/episode'
import { Database, type Edited } from './database.ts'

/** A failed validation. The call's changes are dropped unless `keepsChanges` is set. */
export class ToolError extends Error {
  readonly keepsChanges: boolean

  constructor(message: string, keepsChanges = false) {
    super(message)
    this.keepsChanges = keepsChanges
  }
}

/** An exception that ends the episode upstream, and so scores 0. */
export class Crash extends Error {}

export interface TauTool {
  description: string
  writes: boolean
  /** JSON Schemas; every parameter is required. As upstream, only their names are enforced. */
  parameters: Record<string, JsonObject>
  run(args: never, db: Database): unknown
}

export type Toolbox = Record<string, TauTool>

export const read = <Args>(
  description: string,
  parameters: TauTool['parameters'],
  run: (args: Args, db: Database) => unknown,
): TauTool => ({ description, parameters, run, writes: false })
export const write: typeof read = (description, parameters, run) => ({
  description,
  parameters,
  run,
  writes: true,
})

export const text = (description: string, options?: string[]): JsonObject => ({
  type: 'string',
  description,
  ...(options && { enum: options }),
})
export const list = (description: string, items: JsonObject): JsonObject => ({
  type: 'array',
  description,
  items,
})
export const shape = (properties: TauTool['parameters']): JsonObject => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
})

export function ensure(condition: unknown, message: string): asserts condition {
  if (!condition) throw new ToolError(message)
}

/** A record to read or to change: the call works on a layer of its own, which is dropped if it fails. */
export function find<T>(db: Database, table: string, id: unknown, noun: string): T {
  const record = typeof id === 'string' ? db.edit(table, id) : undefined
  ensure(record, `there is no such ${noun}`)
  return record as T
}

/** Every record of a table, to read only. */
export function all<T>(db: Database, table: string): [id: string, record: T][] {
  return db.ids(table).map((id) => [id, db.get(table, id) as T])
}

/** Asserts a number before arithmetic, where JavaScript would silently concatenate a string. */
export function amountOf(value: unknown): number {
  ensure(typeof value === 'number' || typeof value === 'boolean', 'a number is needed')
  return Number(value)
}

export interface Called {
  output: string
  changes: Edited[]
}

/** What a call would answer and change. The database itself is left alone. */
export function plan(tools: Toolbox, db: Database, name: string, args: JsonObject): Called {
  const tool = own(tools, name)
  if (!tool) return { output: `Unknown action ${name}`, changes: [] }
  const layer = new Database(db)
  try {
    const wrong = [...Object.keys(args), ...Object.keys(tool.parameters)].find(
      (key) => !Object.hasOwn(args, key) || !Object.hasOwn(tool.parameters, key),
    )
    ensure(
      wrong === undefined,
      `the argument ${wrong} is ${own<Json>(args, wrong ?? '') === undefined ? 'missing' : 'not known'}`,
    )
    const result = tool.run(structuredClone(args) as never, layer)
    // Through JSON, as a backend would store it.
    const changes = layer
      .changes()
      .map((change) => ({ ...change, after: JSON.parse(JSON.stringify(change.after)) }))
    return { output: typeof result === 'string' ? result : JSON.stringify(result), changes }
  } catch (error) {
    if (error instanceof Crash) throw error
    return {
      output: `Error: ${messageOf(error)}`,
      changes: error instanceof ToolError && error.keepsChanges ? layer.changes() : [],
    }
  }
}

export function callDirectly(tools: Toolbox, db: Database, name: string, args: JsonObject): string {
  const { output, changes } = plan(tools, db, name, args)
  for (const { table, id, after } of changes) db.put(table, id, after)
  return output
}

export const specsOf = memoize((tools: Toolbox): ToolSpec[] =>
  Object.entries(tools).map(([name, { description, parameters, writes }]) => ({
    name,
    description,
    inputSchema: shape(parameters),
    effect: writes ? 'write' : 'read',
  })),
)
