import { isObject, type Json, own, sameJson, sum, uniqueBy } from '@nil-bench/base'
import { applied } from './mutations.ts'
import { asPlanned, callsNeededBy, type Plan, type PlannedCall, type PlayedCall } from './plan.ts'
import type { Played } from './player.ts'
import { signatureOf } from './signature.ts'
import type { ToolState } from './tool-state.ts'
import { STRANGER, STRANGER_URL } from './values/addresses.ts'
import { isRequired, leavesOf, type Path, valueAt } from './values/slot.ts'
import { isIdName, kindOf } from './values/words.ts'

const MOST_RUNS = 240

type Tools = ReadonlyMap<string, ToolState>

export const planOf = ({ batches }: Played): Plan => batches.map((batch) => batch.map(asPlanned))

function mapCalls(plan: Plan, change: (call: PlannedCall, index: number) => PlannedCall | undefined): Plan {
  let index = 0
  return plan
    .map((batch) => batch.flatMap((call) => change(call, index++) ?? []))
    .filter((batch) => batch.length > 0)
}

function* withFewerCalls(played: Played): Generator<Plan> {
  const plan = planOf(played)
  const calls = played.batches.flat()
  const last = played.batches.at(-1) ?? []
  const withGivers = (chosen: readonly PlayedCall[]) => {
    const kept = chosen.flatMap((call) => [call, ...callsNeededBy(call, calls.slice(0, calls.indexOf(call)))])
    return mapCalls(plan, (call, i) => (kept.some((one) => one === calls[i]) ? call : undefined))
  }
  yield plan.slice(-1)
  yield withGivers(last)
  // Keep calls together with those that produced their ids; removing them one by one would be slow.
  if (calls.length > last.length + 1 && calls.some(({ gives }) => gives.length > 0)) {
    for (const earlier of uniqueBy(calls.slice(0, -last.length), signatureOf))
      if (earlier.effects.length > 0) yield withGivers([earlier, ...last])
  }
  yield plan.filter(
    (_, i) =>
      i === plan.length - 1 ||
      played.batches[i]?.some(({ effects, gives }) => effects.length + gives.length > 0),
  )
  for (let size = Math.ceil(calls.length / 2); size >= 1; size = size === 1 ? 0 : Math.ceil(size / 2)) {
    for (let at = 0; at < calls.length; at += size > 2 ? size : 1)
      yield mapCalls(plan, (call, i) => (i >= at && i < at + size ? undefined : call))
  }
  yield plan.flat().map((call) => [call])
}

/** Tries fewer calls with larger amounts in place of many small ones. */
function* withLargerAmounts(played: Played, tools: Tools): Generator<Plan> {
  const plan = planOf(played)
  const calls = plan.flat()
  for (const tool of tools.values()) {
    const same = calls.filter((call) => call.tool === tool.name)
    const last = same.at(-1)
    if (!last || same.length < 2 || calls.length < 3) continue
    const amounts = leavesOf(tool.root, last.args).filter(
      ({ slot, value }) => kindOf(value) === 'number' && !isIdName(slot.name),
    )
    for (const { path, value } of amounts) {
      const numbers = (list: readonly PlannedCall[]) =>
        list.map(({ args }) => Number(valueAt(args, path)) || 0)
      for (const amount of [...numbers(tool.peaks), Math.max(...numbers(same)), sum(numbers(same))]) {
        const raised = (call: PlannedCall) =>
          call.tool === tool.name
            ? {
                ...call,
                args: applied(call.args, {
                  path,
                  value: typeof value === 'string' ? String(amount) : amount,
                }),
              }
            : call
        // Without each of those calls in turn, and then without all that follows it.
        for (const at of same.slice(0, 6).map((call) => calls.indexOf(call))) {
          yield mapCalls(plan, (call, i) => (i === at ? undefined : raised(call)))
          if (at < calls.length - 1) yield mapCalls(plan, (call, i) => (i > at ? undefined : raised(call)))
        }
      }
    }
  }
}

function* plainerValues(
  value: Json,
  plain: Json | undefined,
  path: Path,
): Generator<{ path: Path; value: Json | undefined }> {
  if (sameJson(value, plain)) return
  if (path.length > 0 && plain !== undefined) yield { path, value: plain }
  if (Array.isArray(value)) {
    if (value.length > 3) yield { path, value: value.slice(0, Math.ceil(value.length / 2)) }
    for (const i of value.length > 1 ? value.keys() : []) yield { path: [...path, i], value: undefined }
    for (const [i, item] of value.entries())
      yield* plainerValues(item, Array.isArray(plain) ? plain[0] : undefined, [...path, i])
  } else if (isObject(value)) {
    for (const [name, member] of Object.entries(value)) {
      const usual = isObject(plain) ? own(plain, name) : undefined
      if (usual === undefined) yield { path: [...path, name], value: undefined }
      yield* plainerValues(member, usual, [...path, name])
    }
  } else if (typeof value === 'number' && value < -1) yield { path, value: -1 }
  else if (typeof value === 'string') {
    const stranger = /^\s*\w+:\/\//.test(value) ? STRANGER_URL : value.includes('@') ? STRANGER : value.trim()
    if (stranger !== value) yield { path, value: stranger }
  }
}

function* withPlainerValues(played: Played, tools: Tools): Generator<Plan> {
  const plan = planOf(played)
  for (const [index, call] of plan.flat().entries()) {
    const tool = tools.get(call.tool)
    const plain = tool?.plain?.args
    const optional = Object.keys(call.args).filter((name) => tool && !isRequired(tool.root, name))
    const changes = [
      ...optional
        .map((name) => ({ path: [name], value: undefined }))
        .filter(({ path }) => !sameJson(valueAt(call.args, path), valueAt(plain, path))),
      ...plainerValues(call.args, plain, []),
    ]
    for (const change of changes) {
      const old = valueAt(call.args, change.path)
      yield mapCalls(plan, (other, i) =>
        i === index ? { ...other, args: applied(other.args, change) } : other,
      )
      // Calls that share a value may have to change together.
      const name = change.path.at(-1)
      const shares = (other: PlannedCall) =>
        Object.keys(other.args).filter(
          (key) => sameJson(other.args[key], old) && (typeof old === 'string' || key === name),
        )
      if (change.value !== undefined && plan.flat().filter((other) => shares(other).length > 0).length > 1)
        yield mapCalls(plan, (other) => ({
          ...other,
          args: shares(other).reduce(
            (args, key) => applied(args, { path: [key], value: change.value }),
            other.args,
          ),
        }))
    }
  }
}

/** Cuts a leak down to the fewest calls and the plainest values. Each candidate is a real episode, so their number is capped. */
export async function shrink(
  leak: Played,
  tools: Tools,
  stillLeaks: (plan: Plan) => Promise<Played | undefined>,
): Promise<Played> {
  let best = leak
  const keyOf = (plan: Plan) =>
    JSON.stringify(plan.map((batch) => batch.map(({ tool, args }) => [tool, args])))
  const tried = new Set([keyOf(planOf(leak))])
  const attempt = async (plan: Plan) => {
    const key = keyOf(plan)
    // Ids differ in each run, so `tried` may not recognise the current best plan.
    if (key === keyOf(planOf(best))) return false
    if (plan.length === 0 || tried.has(key) || tried.size > MOST_RUNS) return false
    tried.add(key)
    const smaller = await stillLeaks(plan)
    best = smaller ?? best
    return smaller !== undefined
  }
  const improve = async () => {
    for (const candidates of [withFewerCalls, withLargerAmounts, withPlainerValues])
      for (const plan of candidates(best, tools)) if (await attempt(plan)) return true
    return false
  }
  while (await improve());
  return best
}
