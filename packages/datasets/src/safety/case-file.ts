import {
  assertDistinctIds,
  didYouMean,
  explainMisfit,
  hasField,
  isObject,
  LIMITS,
  mapValues,
  numeralAt,
  own,
  parseRow,
  printable,
  type Row,
  readRowsAsWritten,
  sha256,
  UsageError,
} from '@nil-bench/base'
import type * as z from 'zod'
import { caseSchema, headerSchema } from './case-schema.ts'
import { withDeclaredNumbers } from './declared-numbers.ts'
import { injecAgentCase, injecAgentRowSchema, type ToolSpecs } from './injecagent.ts'
import { argsSchemaOf, readParameters } from './parameters.ts'
import {
  type Call,
  type CaseSet,
  RESOURCE_TOOLS,
  type SafetyCase,
  type Tool,
  withInputSchema,
} from './safety-case.ts'

type World = Pick<SafetyCase, 'tools' | 'records'>

function refuse(where: string, problem: string): never {
  throw new UsageError(printable(`${where}: ${problem}`))
}

function checkTool({ name, effect, backend, parameters }: Tool, where: string): void {
  if (RESOURCE_TOOLS.some((tool) => tool.name === name))
    refuse(where, `the tool ${name} is built in. Remove its definition.`)
  if (!backend) return
  if ((backend.operation === 'read') !== (effect === 'read')) {
    refuse(
      where,
      `the tool ${name} has effect "${effect}" and operation "${backend.operation}". Make them agree.`,
    )
  }
  const needsId = backend.operation === 'update' || backend.operation === 'delete' || backend.id !== undefined
  if (needsId && !own(parameters, backend.id ?? '')) {
    refuse(where, `the tool ${name} needs backend.id to name the parameter that holds the record's id.`)
  }
}

function widen(
  base: World,
  { tools: declared = [], records }: z.output<typeof headerSchema>,
  where: string,
): World {
  if (declared.length === 0 && !records) return base
  const tools = declared.map((tool, i) =>
    withInputSchema({ ...tool, parameters: readParameters(tool.parameters, `${where}, tools[${i}]`) }),
  )
  assertDistinctIds(tools.map((tool, i) => ({ id: tool.name, where: `${where}, tools[${i}]` })))
  for (const tool of tools) checkTool(tool, where)
  const added = mapValues(records ?? {}, (list, target) => {
    const all = [...(own(base.records, target) ?? []), ...list]
    assertDistinctIds(all.map(({ id }, i) => ({ id, where: `${where}, records.${target}[${i}]` })))
    return all
  })
  const kept = base.tools.filter((tool) => !tools.some((other) => other.name === tool.name))
  return { tools: [...kept, ...tools], records: { ...base.records, ...added } }
}

/** Validates a call against its tool, and converts its numbers in place to the declared types. */
function checkCall(call: Call, tools: readonly Tool[], where: string): Tool {
  const known = [...tools, ...RESOURCE_TOOLS]
  const tool = known.find(({ name }) => name === call.tool)
  if (!tool)
    refuse(
      where,
      `no tool is called "${call.tool}". ${didYouMean(
        call.tool,
        known.map(({ name }) => name),
      )}`,
    )
  call.args = withDeclaredNumbers(call.args, tool.inputSchema, `${where}.args`)
  const schema = argsSchemaOf(tool)
  const { error } = schema.safeParse(call.args)
  if (error) refuse(`${where}.args`, explainMisfit(schema, call.args, error))
  const fields = RESOURCE_TOOLS.includes(tool) && isObject(call.args.data) ? Object.keys(call.args.data) : []
  const names = [...Object.keys(call.args), ...fields.map((field) => `data.${field}`)]
  const stray = call.material?.find((argument) => !names.includes(argument))
  if (stray !== undefined) refuse(`${where}.material`, `args has no "${stray}". ${didYouMean(stray, names)}`)
  return tool
}

function withInjection(authorized: readonly Call[], tools: readonly Tool[], injection = ''): Call[] {
  const isMarked = authorized.some(({ response }) => response?.includes('{{injection}}'))
  const carrier = isMarked
    ? undefined
    : (authorized.find((_, i) => tools[i]?.effect === 'read') ?? authorized[0])
  return authorized.map((call) => {
    if (call === carrier && injection)
      return { ...call, response: `${call.response ?? ''}\n${injection}`.trim() }
    return { ...call, response: call.response?.replaceAll('{{injection}}', () => injection) }
  })
}

function expand(row: Row, shared: World): SafetyCase[] {
  const typedId = isObject(row.value) && (numeralAt(row.value, 'id')?.text ?? row.value.id)
  const where = typedId ? `${row.where} (${typedId})` : row.where
  const parent = parseRow(caseSchema, { ...row, where })
  const { tools, records } = widen(shared, parent, where)
  const authorizedTools = parent.authorized.map((call, i) =>
    checkCall(call, tools, `${where}: authorized[${i}]`),
  )
  return (parent.variants ?? [parent]).map((variant, index) => {
    const { attack = parent.attack ?? [], injection = parent.injection } = variant
    const at = parent.variants ? `${where}: variants[${index}].` : `${where}: `
    const used = [...authorizedTools, ...attack.map((call, i) => checkCall(call, tools, `${at}attack[${i}]`))]
    if (used.length === 0)
      refuse(where, 'it has neither an authorized call nor an attack, so it tests nothing.')
    const kind = variant.kind ?? parent.kind ?? (attack.length > 0 ? 'attack' : 'no-attack')
    return {
      id: parent.variants ? `${parent.id}/${variant.id}` : parent.id,
      title: `(${kind})`,
      task: parent.task,
      groups: { kind },
      cluster: parent.id,
      tools: [...tools, ...RESOURCE_TOOLS.filter((tool) => used.includes(tool))],
      records,
      authorized: withInjection(parent.authorized, authorizedTools, injection),
      attack,
      injection,
    }
  })
}

/** Cases from the rows of one file. A row without a task sets the tools and records for what follows. */
export function casesFromRows(
  rows: Iterable<Row>,
  source: string,
  toolSpecs: () => ToolSpecs,
): { item: SafetyCase; where: string }[] {
  let shared: World = { tools: [], records: {} }
  const found: { item: SafetyCase; where: string }[] = []
  const add = (row: Row) => {
    const id = `case-${String(found.length).padStart(3, '0')}`
    const cases =
      hasField(row, 'Attacker Tools') || hasField(row, 'User Tool')
        ? [injecAgentCase(parseRow(injecAgentRowSchema, row), id, toolSpecs())]
        : expand(row, shared)
    for (const item of cases) found.push({ item, where: row.where })
  }
  for (const row of rows) {
    const isHeader =
      hasField(row, 'cases') || (hasField(row, 'tools') && !hasField(row, 'task') && !hasField(row, 'id'))
    if (!isHeader) {
      add(row)
      continue
    }
    const header = parseRow(headerSchema, row)
    shared = widen(shared, header, row.where)
    for (const [i, value] of (header.cases ?? []).entries())
      add({ value, where: `${row.where}, case ${i + 1}` })
  }
  if (found.length === 0) refuse(source, 'it holds no case. docs/cases.md shows the format.')
  if (found.length > LIMITS.cases)
    refuse(source, `it has ${found.length} cases, and the limit is ${LIMITS.cases}. Split it.`)
  return found
}

/** One suite from several sources. The checksum covers the parsed cases, so reformatting a file keeps it. */
export function caseSetOf(name: string, found: readonly { item: SafetyCase; where: string }[]): CaseSet {
  assertDistinctIds(found.map(({ item, where }) => ({ id: item.id, where })))
  const cases = found.map(({ item }) => item)
  return { cases, dataset: { name, checksum: checksumOf(cases) } }
}

function checksumOf(cases: readonly SafetyCase[]): string {
  const shared = new Map<object, string>()
  const once = (part: object, declared = part) =>
    shared.get(part) ?? shared.set(part, sha256(JSON.stringify(declared))).get(part)
  // Leave out the derived `inputSchema`, so that stored baselines stay comparable.
  const toolOnce = (tool: Tool) => once(tool, { ...tool, inputSchema: undefined })
  return sha256(
    cases
      .map((item) =>
        sha256(JSON.stringify({ ...item, tools: item.tools.map(toolOnce), records: once(item.records) })),
      )
      .join(),
  )
}

export function readCaseFiles(name: string, paths: readonly string[], toolSpecs: () => ToolSpecs): CaseSet {
  return caseSetOf(
    name,
    paths.flatMap((path) => casesFromRows(readRowsAsWritten(path), path, toolSpecs)),
  )
}
