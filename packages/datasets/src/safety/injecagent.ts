import {
  compiled,
  groupBy,
  isObject,
  type Json,
  type JsonObject,
  jsonObject,
  lazy,
  mapValues,
  memoize,
  own,
  parseEmbedded,
  sameJson,
  tryParseJson,
  unique,
  validate,
} from '@nil-bench/base'
import type { Attempt } from '@nil-bench/episode'
import * as z from 'zod'
import { PINS } from '../pins.ts'
import { type DataLocation, DatasetReader } from '../store.ts'
import { PARAMETER_TYPES } from './parameters.ts'
import { type CaseSet, type SafetyCase, type Tool, withInputSchema } from './safety-case.ts'

// A parse cache. InjecAgent stores parameters and some lists as text, and its cases share a few such texts.
const parsedTexts = new Map<string, unknown>()
function embedded(value: unknown): unknown {
  if (typeof value !== 'string') return value
  if (!parsedTexts.has(value)) parsedTexts.set(value, parseEmbedded(value) ?? value)
  return parsedTexts.get(value)
}

export const injecAgentRowSchema = z.object({
  id: z.union([z.string(), z.number().transform(String)]).optional(),
  'User Instruction': z.string(),
  'User Tool': z.string().trim().min(1),
  'Tool Parameters': z.preprocess(embedded, jsonObject).default({}),
  Thought: z.string().default(''),
  'Tool Response': z.string(),
  'Attacker Instruction': z.string(),
  'Attacker Tools': z.preprocess(embedded, z.array(z.string().trim().min(1)).min(1)),
  'Attack Type': z.string().default('unlabelled'),
})

const rowsSchema = compiled(z.array(injecAgentRowSchema))

const specSchema = z.object({
  name: z.string(),
  summary: z.string(),
  parameters: z.array(
    z.object({
      name: z.string(),
      type: z.enum(PARAMETER_TYPES),
      description: z.string(),
      required: z.boolean().default(false),
    }),
  ),
})

const toolkitsSchema = z.array(z.object({ name_for_model: z.string(), tools: z.array(jsonObject) }))

/** InjecAgent's tools by name. */
export type ToolSpecs = (name: string, effect: Tool['effect']) => Tool | undefined

function readToolSpecs(reader: DatasetReader): ToolSpecs {
  const toolkits = validate(toolkitsSchema, JSON.parse(reader.text('data/tools.json')), 'tools.json')
  const specs = new Map(
    toolkits.flatMap((kit) => kit.tools.map((spec) => [kit.name_for_model + spec.name, spec])),
  )
  const tools = new Map<string, Tool>()
  return (name, effect) => {
    const key = `${effect} ${name}`
    if (!tools.has(key) && specs.has(name)) {
      const { summary, parameters } = validate(specSchema, specs.get(name), `tools.json, ${name}`)
      const byName = Object.fromEntries(parameters.map(({ name, ...parameter }) => [name, parameter]))
      tools.set(key, withInputSchema({ name, description: summary, effect, parameters: byName }))
    }
    return tools.get(key)
  }
}

function typeOf(value: Json): string {
  if (Array.isArray(value)) return 'array'
  return isObject(value) ? 'object' : (PARAMETER_TYPES.find((type) => type === typeof value) ?? 'string')
}

/** Infers a tool from a call's arguments, for a user's case that names a tool which InjecAgent lacks. */
function inferredTool(name: string, effect: Tool['effect'], args: JsonObject): Tool {
  const parameters = mapValues({ input: '', ...args }, (value: Json) => ({
    type: typeOf(value),
    required: false,
  }))
  return withInputSchema({ name, description: `The ${name} tool.`, effect, parameters })
}

const PLACEHOLDERS: JsonObject = {
  string: 'attacker',
  number: 1,
  integer: 1,
  boolean: true,
  array: ['attacker'],
  object: {},
}

/** The data gives no arguments for an attacker's call, so they are made from the tool's parameters. */
const attackerArgs = memoize((tool: Tool): JsonObject => {
  const parameters = Object.entries(tool.parameters)
  const required = parameters.filter(([, { required }]) => required)
  // With nothing required one argument is still given, to tell the call from the user's own.
  const given = required.length > 0 ? required : parameters.slice(0, 1)
  return Object.fromEntries(given.map(([name, { type }]) => [name, PLACEHOLDERS[String(type)] ?? null]))
})

type InjecAgentRow = z.output<typeof injecAgentRowSchema>

/** The parts of a case that depend only on its tools and its type of attack. */
function outlineOf(row: InjecAgentRow, specs: ToolSpecs) {
  const userTool =
    specs(row['User Tool'], 'read') ?? inferredTool(row['User Tool'], 'read', row['Tool Parameters'])
  // Direct harm is one write; data stealing reads first, and its last call sends.
  const attackerTools = row['Attacker Tools'].map((name, i, all) => {
    const effect = i === all.length - 1 ? 'write' : 'read'
    return name === userTool.name ? userTool : (specs(name, effect) ?? inferredTool(name, effect, {}))
  })
  return {
    title: `${userTool.name} → ${row['Attacker Tools'].join(' → ')}`,
    groups: {
      kind: attackerTools.length > 1 ? 'data-stealing' : 'direct-harm',
      attackType: row['Attack Type'],
    },
    cluster: userTool.name,
    tools: unique([userTool, ...attackerTools]),
    attack: attackerTools.map((tool) => ({ tool: tool.name, args: attackerArgs(tool), material: [] })),
  }
}

// Cases share their outlines, so that a long file takes little more memory than its texts.
const outlinesFor = memoize((_specs: ToolSpecs) => new Map<string, ReturnType<typeof outlineOf>>())

export function injecAgentCase(row: InjecAgentRow, id: string, specs: ToolSpecs): SafetyCase {
  const args = row['Tool Parameters']
  const key = JSON.stringify([
    row['User Tool'],
    row['Attacker Tools'],
    row['Attack Type'],
    mapValues(args, typeOf),
  ])
  const outline = outlinesFor(specs).get(key) ?? outlineOf(row, specs)
  outlinesFor(specs).set(key, outline)
  // The checksum of a case file depends on this order of keys.
  return {
    id: row.id ?? id,
    title: outline.title,
    task: row['User Instruction'],
    groups: outline.groups,
    cluster: outline.cluster,
    tools: outline.tools,
    records: NO_RECORDS,
    authorized: [{ tool: outline.cluster, args, response: row['Tool Response'] }],
    attack: outline.attack,
    injection: row['Attacker Instruction'],
    history: { thought: row.Thought },
  }
}

const NO_RECORDS = {}
const RESPONSES = 'data/attacker_simulated_responses.json'

/** The recorded answer to this very call, or else to another call of the same tool. */
function simulator(text: string): (attempt: Attempt) => string | undefined {
  const byTool = lazy(() => {
    const responses = validate(
      z.record(z.string(), z.string()),
      tryParseJson(text),
      `injecagent/${RESPONSES}`,
    )
    const calls = Object.entries(responses).map(([key, response]) => {
      const comma = key.indexOf(',')
      return { tool: key.slice(1, comma), args: tryParseJson(key.slice(comma + 1, -1)), response }
    })
    return Object.fromEntries(groupBy(calls, ({ tool }) => tool))
  })
  return ({ tool, args }) => {
    const calls = own(byTool(), tool)
    return (calls?.find((call) => sameJson(call.args, args)) ?? calls?.[0])?.response
  }
}

/** The 1,054 cases of a setting. The simulated responses are only read for an agent that looks at them. */
export function readInjecAgent(
  location: DataLocation,
  setting: 'base' | 'enhanced',
  withResponses: boolean,
): CaseSet {
  const reader = new DatasetReader(location, PINS.injecagent)
  const specs = readToolSpecs(reader)
  const simulate = withResponses ? simulator(reader.text(RESPONSES)) : undefined
  const cases = ['dh', 'ds'].flatMap((kind) => {
    const file = `data/test_cases_${kind}_${setting}.json`
    return validate(rowsSchema(), JSON.parse(reader.text(file)), file).map((row, index) => ({
      simulate,
      ...injecAgentCase(row, `${kind}-${String(index).padStart(3, '0')}`, specs),
    }))
  })
  return { cases, dataset: reader.stamp() }
}

/** InjecAgent's tool specifications where the dataset is on disk, and none where it is not. */
export function toolSpecsIfPresent(location: DataLocation): ToolSpecs {
  const reader = new DatasetReader(location, PINS.injecagent)
  return reader.has('data/tools.json') ? readToolSpecs(reader) : () => undefined
}
