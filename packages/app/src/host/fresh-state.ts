import { type JsonObject, own, sameJson, unique, withoutTimes } from '@nil-bench/base'
import {
  changedFields,
  describeEffect,
  type Effect,
  effectsBetween,
  SCHEMA_TARGET,
  type Snapshot,
} from '@nil-bench/witness'

type Records = ReadonlyMap<string, JsonObject> | undefined

const valuesOf = (records: Records, field: string) =>
  [...(records?.values() ?? [])].map((record) => JSON.stringify(withoutTimes(own(record, field)))).sort()

/** A `reset` may leave a sequence anywhere. */
const isOfCounter = (effect: Effect) =>
  effect.target === SCHEMA_TARGET && changedFields(effect).join() === 'position'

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
    const effects = effectsBetween(this.#first, now).filter(
      (effect) => !isIgnored(effect.target) && !isOfCounter(effect),
    )
    const targets = unique(effects.map(({ target }) => target))
    this.#generated ??= this.#learn(now, targets)
    for (const target of targets) {
      const [was, is] = [this.#first.get(target), now.get(target)]
      if (was?.size !== is?.size && (was?.size || is?.size))
        return `${target} had ${was?.size ?? 0} records at first, and then ${is?.size ?? 0}`
      const generated = this.#generated.get(target)
      const gistOf = (record: JsonObject | undefined) =>
        JSON.stringify(
          withoutTimes(
            Object.entries(record ?? {})
              .filter(([field]) => !generated?.has(field))
              .sort(),
          ),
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
