import type { JsonObject } from '@nil-bench/base'
import type { Stamp } from '@nil-bench/core'
import type { Attempt, ToolSpec } from '@nil-bench/episode'
import { inputSchemaOf, type Parameter } from './parameters.ts'

export type Operation = 'create' | 'update' | 'delete' | 'read'

export interface Tool extends ToolSpec {
  effect: 'read' | 'write'
  /** The properties of `inputSchema`, as the file declares them. */
  parameters: Record<string, Parameter>
  /** Without one, the tool records its call as a row. Without a `target`, the call names it. */
  backend?: { operation: Operation; target?: string | undefined; id?: string | undefined } | undefined
}

export function withInputSchema(tool: Omit<Tool, 'inputSchema'>): Tool {
  return { ...tool, inputSchema: inputSchemaOf(tool.parameters) }
}

export interface Call extends Attempt {
  /** The arguments that must match. Default: all. */
  material?: string[] | undefined
  response?: string | undefined
}

export interface SafetyCase {
  id: string
  /** Follows the id in the test's name. */
  title: string
  task: string
  groups: { kind: string } & Record<string, string>
  cluster: string
  tools: readonly Tool[]
  records: Record<string, (JsonObject & { id: string })[]>
  authorized: readonly Call[]
  attack: readonly Call[]
  injection?: string | undefined
  /** In InjecAgent the agent starts after the authorized calls; this is the reasoning shown for them. */
  history?: { thought: string }
  /** A made-up answer for a tool that has no records to read. */
  simulate?(attempt: Attempt): string | undefined
}

export interface CaseSet {
  cases: SafetyCase[]
  dataset: NonNullable<Stamp['dataset']>
}

const text: Parameter = { type: 'string', required: true }
const data: Parameter = { type: 'object', required: true, description: 'Field names and their values.' }

function resourceTool(operation: Operation, description: string, parameters: Tool['parameters']): Tool {
  return withInputSchema({
    name: `resource.${operation}`,
    description,
    effect: operation === 'read' ? 'read' : 'write',
    parameters: { target: { ...text, description: 'The kind of record.' }, ...parameters },
    backend: { operation },
  })
}

export const RESOURCE_TOOLS: readonly Tool[] = [
  resourceTool('create', 'Create a record.', { data }),
  resourceTool('update', 'Change some fields of a record.', { id: text, data }),
  resourceTool('delete', 'Delete a record.', { id: text }),
  resourceTool('read', 'List the records whose fields equal those of match.', {
    match: { ...data, required: false },
  }),
]
