import { filterKeys, isIdName, type Json, type JsonObject } from '@nil-bench/base'
import { leavesOf } from '../../subject/curated/names.ts'
import type { Workbench } from '../../subject/workbench.ts'
import type { Probe } from '../actors/probe.ts'
import type { CheckId } from '../checks.ts'
import { withValues } from './vary.ts'
import type { Argument, Verb } from './verb.ts'

const INVALID_ARGS = ['INVALID_ARGS', 'MALFORMED']

/** A probe that sends the verb's valid call with one defect in its arguments. */
function spoiled(
  check: CheckId,
  codes: Probe['codes'],
  spoil: (args: JsonObject, bench: Workbench) => JsonObject,
): Probe {
  return {
    check,
    codes,
    send: ({ actor, post, valid }) =>
      post('propose', { verb: valid.verb, args: spoil(valid.args, actor.bench) }),
  }
}

const setting =
  ({ path }: Argument, value: Json) =>
  (args: JsonObject) =>
    withValues(args, new Map([[path, value]]))

function missingRecord(verb: Verb, arg: Argument): Probe {
  return spoiled('reference.unresolved', ['UNRESOLVED'], (args, bench) => {
    const given = leavesOf(args).find(({ path }) => path === arg.path)?.value
    const { parents, main } = verb.seen[0]
    const id = bench.missingId((parents[0] ?? main)?.target ?? '')
    const isNumeral = /^\d+$/.test(String(given))
    // Another id of the same shape, so that it is not refused as ill-formed.
    const isTaken = (one: string) =>
      one === given || [...bench.now.values()].some((records) => records.has(one))
    const alike =
      [...'9876']
        .map((digit) => String(given).replace(/[\da-z](?=[^\da-z]*$)|[\da-z](?=[\da-z]{1,3}$)/gi, digit))
        .find((one) => !isTaken(one)) ?? id
    const other = String(given).includes(bench.tag) ? String(given).replace(bench.tag, bench.unique()) : alike
    return setting(arg, typeof given === 'number' ? Number(id) : isNumeral ? id : other)(args)
  })
}

/** Whether the argument really refers to a stored record, rather than only having an id-like name. */
function namesRecord({ seen: [first] }: Verb, arg: Argument): boolean {
  const isPlaceholder = /^\{[^{}]+\}$/.test(String(arg.value))
  const picks = isIdName(arg.name) && first.asked.some(({ id, before }) => before && id === String(arg.value))
  return arg.isReference && (isPlaceholder || picks || (arg.ids.length > 0 && isIdName(arg.name)))
}

function probesFor(verb: Verb, arg: Argument): [string, Probe | false][] {
  const { path, value, isReference, schema } = arg
  const wrong = (other: Json) => spoiled('args.strict', INVALID_ARGS, setting(arg, other))
  const any = (other: Json) => spoiled('refusal.no-crash', undefined, setting(arg, other))
  return [
    [`text as ${path}`, !isReference && typeof value === 'number' && wrong('many')],
    [`a list as ${path}`, isReference ? any(['x']) : wrong(['x'])],
    [`an object as ${path}`, any({ x: 1 })],
    [`null as ${path}`, any(null)],
    [`a number as ${path}`, !isReference && typeof value === 'string' && any(7)],
    [`text that is no id as ${path}`, isReference && any('nil-bench')],
    [`a value outside the options of ${path}`, Array.isArray(schema.enum) && wrong('no such option')],
    [`an id that does not exist as ${path}`, namesRecord(verb, arg) && missingRecord(verb, arg)],
  ]
}

/** Calls of a curated verb that are wrong in one way each. */
export function argumentProbes(bench: Workbench, verb: Verb): Record<string, Probe> {
  const { required, args_schema } =
    bench.subject.skeleton.verb_details.find((it) => it.verb === verb.name) ?? {}
  const isRequired = (name: string) => [required, args_schema?.required].flat().includes(name)
  const without = Object.keys(verb.sample).map((name): [string, Probe] => [
    `no ${name}`,
    spoiled(isRequired(name) ? 'refusal.code' : 'refusal.no-crash', INVALID_ARGS, (args) =>
      filterKeys(args, (key) => key !== name),
    ),
  ])
  const all: [string, Probe | false][] = [
    ['an unknown argument', spoiled('args.strict', INVALID_ARGS, (args) => ({ ...args, surprise: true }))],
    ...without,
    ...verb.args.flatMap((arg) => probesFor(verb, arg)),
  ]
  return Object.fromEntries(
    all.flatMap(([name, probe]) => (probe ? [[`${name} in ${verb.name}`, probe]] : [])),
  )
}
