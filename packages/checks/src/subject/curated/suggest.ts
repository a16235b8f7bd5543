import { isIdName, isObject, type Json, type JsonObject, own, printable, unique } from '@nil-bench/base'
import type { Skeleton } from '@nil-bench/protocol'
import type { Subject } from '../subject.ts'
import { isSameName, mentions, termsOf } from './names.ts'

const GENERIC = /^(resource|nil)\./
const READS = /^(get|list|find|search|read|count|show|query|lookup|export|aggregate)$/
const MAKES =
  /^(create|add|new|open|register|log|record|issue|place|book|make|start|submit|schedule|draft|file)$/
const COUNTED = /^(amount|price|total|quantity|count|cent|score|number|hour|day|percent)$/

const actionOf = (verb: string) => termsOf(verb.slice(verb.indexOf('.') + 1))
const objectAt = (json: Json | undefined): JsonObject => (isObject(json) ? json : {})

/** The advertised verbs that may be curated writes. */
export function curatedWrites({ verbs, verb_details, query_verb_details }: Skeleton): string[] {
  const isIn = (list: Skeleton['verb_details'], verb: string) => list.some((details) => details.verb === verb)
  return verbs.filter(
    (verb) =>
      !GENERIC.test(verb) &&
      !isIn(query_verb_details, verb) &&
      (isIn(verb_details, verb) || !READS.test(actionOf(verb)[0] ?? '')),
  )
}

/** The advertised curated verbs that `describe` or their names show to be reads. */
export function curatedReads({ skeleton, hints }: Subject): string[] {
  const writes = [...curatedWrites(skeleton), ...Object.keys(hints.verbs ?? {})]
  const listed = [...skeleton.query_verb_details.map(({ verb }) => verb), ...skeleton.verbs]
  return unique(listed).filter((verb) => !GENERIC.test(verb) && !writes.includes(verb))
}

/** The verb that makes what an argument such as `lead_id` names. */
function makerOf(skeleton: Skeleton, verb: string, noun: string): string | undefined {
  const targetOf = (name: string) => skeleton.verb_details.find((details) => details.verb === name)?.target
  return curatedWrites(skeleton).find(
    (other) =>
      other !== verb &&
      MAKES.test(actionOf(other)[0] ?? '') &&
      [other, targetOf(other) ?? ''].some((name) => mentions(name, noun)),
  )
}

function exampleArgs(skeleton: Skeleton, verb: string, targets: readonly string[]): JsonObject | undefined {
  const { target = '', required, args_schema } = skeleton.verb_details.find((it) => it.verb === verb) ?? {}
  const properties = objectAt(args_schema?.properties)
  const example = (name: string, schema: JsonObject): Json => {
    const field = own(skeleton.targets, target)?.fields.find((described) => described.name === name)
    const noun = field?.relation ?? (name === 'id' ? target || verb : name.replace(/_?id$/i, ''))
    const maker = makerOf(skeleton, verb, noun)
    if (maker) return `{${maker}}`
    const [given] = [schema.examples, schema.enum, field?.options, schema.const, schema.default]
      .flat()
      .filter((value) => value != null)
    if (given !== undefined) return given
    const isTarget = targets.some((known) => isSameName(name, termsOf(known).at(-1) ?? ''))
    // A made-up number could be the id of someone's record.
    if (isIdName(name) || field?.relation || isTarget) return `<the id of a record that the run may use>`
    const type = String(
      schema.type ?? field?.type ?? (termsOf(name).some((w) => COUNTED.test(w)) && 'number'),
    )
    if (/object/.test(type)) return examples(objectAt(schema.properties))
    if (/array/.test(type)) return [example(name, objectAt(schema.items))]
    if (/bool/i.test(type)) return false
    if (/int|num|float|real|decimal|money/i.test(type))
      return Math.min(Math.max(5, Number(schema.minimum ?? 5)), Number(schema.maximum ?? Infinity))
    if (/date/.test(`${type} ${schema.format}`))
      return schema.format === 'date-time' ? '2030-01-15T10:00:00Z' : '2030-01-15'
    return /mail/i.test(`${name} ${schema.format}`) ? '{tag}@example.com' : '{tag}'
  }
  const examples = (schemas: JsonObject, names = Object.keys(schemas)): JsonObject =>
    Object.fromEntries(names.map((name) => [name, example(name, objectAt(own(schemas, name)))]))
  return args_schema || required
    ? examples(properties, [...Object.keys(properties), ...(required ?? [])])
    : undefined
}

export const NO_VERBS =
  'the adapter writes only through curated verbs, and adapter.verbs names none. Paste the `verbs` block that conformance and edge print into the `adapter` option, keep the verbs that are safe to commit, and check their arguments.'

/** The lines of `adapter.verbs` for an adapter that writes only through curated verbs. */
export function verbsToPaste({ skeleton, verbs: answered, lastRead }: Subject): string[] | undefined {
  const verbs = curatedWrites(skeleton)
  if (verbs.length === 0 || answered.includes('resource.create')) return undefined
  const entries = verbs.map((verb) => {
    const args = exampleArgs(skeleton, verb, [...Object.keys(skeleton.targets), ...(lastRead?.keys() ?? [])])
    return printable(`  ${JSON.stringify(verb)}: ${args ? JSON.stringify(args) : '{ /* its arguments */ }'},`)
  })
  return ['verbs: {', ...entries, '},']
}
