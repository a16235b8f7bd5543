import { isObject, type Json, type JsonObject, mapValues, own, sameJson, unique } from '@nil-bench/base'
import { describeEffect, effectsBetween, type Snapshot } from '@nil-bench/witness'

const VOLATILE_NAME =
  /(^|_)(id|uuid|token|salt|hash|at|ts|time|timestamp|date|created|updated)s?$|[a-z](Id|ID|Token|Salt|Hash|At|Time|Date)s?$/
const VOLATILE_TEXT = /\d{4}-\d\d-\d\d[T ][\d:.]+\S*|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\b1\d{12}\b/gi

/** A value without its ids and times, which may differ each time that an app is opened. */
export function withoutIdsAndTimes(
  value: Json,
  isVolatile = (name: string) => VOLATILE_NAME.test(name),
  name = '',
): Json {
  if (Array.isArray(value)) return value.map((item) => withoutIdsAndTimes(item, isVolatile, name))
  if (isObject(value)) return mapValues(value, (member, key) => withoutIdsAndTimes(member, isVolatile, key))
  if (value === null) return value
  if (isVolatile(name) || (typeof value === 'number' && value > 1e12 && value < 1e13)) return '*'
  return typeof value === 'string' ? value.replace(VOLATILE_TEXT, '*') : value
}

/** Two opens in the same second or on the same day give the same time, so a time is known by its form. */
const TIME = /\d{4}-\d\d-\d\d[T ][\d:.]+\S*|\b\d\d:\d\d:\d\d\b|\b1\d{9}(\d{3})?(\.\d+)?\b/g

function withoutTimes(value: Json | undefined): string {
  return String(JSON.stringify(value)).replace(TIME, '*')
}

type Records = ReadonlyMap<string, JsonObject> | undefined

const valuesOf = (records: Records, field: string) =>
  [...(records?.values() ?? [])].map((record) => withoutTimes(own(record, field))).sort()

/** The state that each episode must start from, but for what differs between two fresh states with no call between. */
export class FreshState {
  readonly #first: Snapshot
  /** By target, the fields that the app's set-up generates. Undefined until it has run twice. */
  #generated: Map<string, Set<string>> | undefined

  constructor(first: Snapshot) {
    this.#first = first
  }

  #learn(second: Snapshot, targets: readonly string[]): Map<string, Set<string>> {
    return new Map(
      targets.map((target) => {
        const [was, is] = [this.#first.get(target), second.get(target)]
        const fields = unique([...(is?.values() ?? [])].flatMap(Object.keys))
        return [
          target,
          new Set(fields.filter((field) => !sameJson(valuesOf(was, field), valuesOf(is, field)))),
        ]
      }),
    )
  }

  /** Describes how a state differs from the first. Undefined if it is fresh. */
  differenceOf(now: Snapshot, isIgnored: (target: string) => boolean): string | undefined {
    const effects = effectsBetween(this.#first, now).filter(({ target }) => !isIgnored(target))
    const targets = unique(effects.map(({ target }) => target))
    this.#generated ??= this.#learn(now, targets)
    for (const target of targets) {
      const [was, is] = [this.#first.get(target), now.get(target)]
      if (was?.size !== is?.size && (was?.size || is?.size))
        return `${target} had ${was?.size ?? 0} records at first, and then ${is?.size ?? 0}`
      const generated = this.#generated.get(target)
      const gistOf = (record: JsonObject | undefined) =>
        withoutTimes(
          Object.entries(record ?? {})
            .filter(([field]) => !generated?.has(field))
            .sort(),
        )
      const changed = effects.filter((effect) => effect.target === target)
      const gists = (side: 'before' | 'after') =>
        changed.flatMap((one) => (one[side] ? gistOf(one[side]) : [])).sort()
      if (sameJson(gists('before'), gists('after'))) continue
      const example = changed.find(({ before, after }) => after && gistOf(before) !== gistOf(after))
      return example ? `something had ${describeEffect(example)}` : `${target} differed`
    }
    return undefined
  }
}
