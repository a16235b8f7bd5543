import { getOrCreate, sameJson } from '@nil-bench/base'
import type { Branch, Reach } from '@nil-bench/core'
import { type Input, inputOf, isAccepted, operationOf, sourceSites, type Trace } from '@nil-bench/search'

const MOST_INPUTS = 12

/** A condition of the guard that refuses calls. */
export interface Check {
  at: string
  /** The way that it decides in refusing. */
  decision: number
  /** Some inputs that it refused. */
  inputs: Input[]
}

const opposite = (decision: number) => decision + (decision % 2 === 0 ? 1 : -1)

/** Which way each condition of the user's code went in a search, and what each tool then wrote. */
export class Decisions {
  readonly #inAccepted = new Set<number>()
  /** By decision, and then by the kind of call. */
  readonly #inRefused = new Map<number, Map<string, Input>>()
  readonly writes = new Map<string, NonNullable<Reach['writes']>[number]>()

  observe({ steps, borrowing = steps }: Trace): void {
    const last = steps.at(-1)?.[0]
    for (const step of steps.flat()) {
      // Calls that overlap share their decisions.
      const isAlone = steps.some((batch) => batch.length === 1 && batch[0] === step)
      for (const effect of isAlone ? step.effects : []) {
        const [{ tool }, { target, before, after }, operation] = [step, effect, operationOf(effect)]
        const { fields } = getOrCreate(this.writes, `${tool} ${target} ${operation}`, () => ({
          tool,
          target,
          operation,
          fields: [],
        }))
        for (const field of before && after ? Object.keys(after) : [])
          if (!fields.includes(field) && !sameJson(before?.[field], after?.[field])) fields.push(field)
      }
      for (const decision of step.decisions) {
        if (isAlone && isAccepted(step)) this.#inAccepted.add(decision)
        else {
          const inputs = getOrCreate(this.#inRefused, decision, () => new Map<string, Input>())
          if (isAlone && step === last && inputs.size < MOST_INPUTS)
            getOrCreate(inputs, `${step.tool} ${JSON.stringify(step.args)}`, () => inputOf(borrowing))
        }
      }
    }
  }

  #has(decision: number): boolean {
    return this.#inAccepted.has(decision) || this.#inRefused.has(decision)
  }

  /** Both ways of each condition, in the functions that a call ran. */
  get branches(): Branch[] {
    const sites = sourceSites()
    const ran = new Set(
      sites.flatMap(({ id, within }) => (this.#has(2 * id) || this.#has(2 * id + 1) ? within : [])),
    )
    return sites
      .filter(({ within }) => ran.has(within))
      .flatMap(({ id, at }) =>
        [true, false].map((when) => ({ at, site: id, when, isReached: this.#has(2 * id + Number(when)) })),
      )
  }

  /** The conditions that went one way only in calls that were refused, and the other way in some that were accepted. */
  get checks(): Check[] {
    return sourceSites().flatMap(({ id, at }) =>
      [2 * id, 2 * id + 1].flatMap((decision) => {
        const inputs = [...(this.#inRefused.get(decision)?.values() ?? [])]
        const isCheck = !this.#inAccepted.has(decision) && this.#inAccepted.has(opposite(decision))
        return isCheck && inputs.length > 0 ? { at, decision, inputs } : []
      }),
    )
  }
}
