import { digest, isObject, type Json, own, sameJson, unique } from '@nil-bench/base'
import type { Corpus } from './corpus.ts'
import { kindOfWrite } from './feedbacks/rows.ts'
import { exceeds } from './fences.ts'
import {
  type Call,
  type Executor,
  type Fault,
  type Input,
  isLeak,
  type Leak,
  operationOf,
  type ReplayOptions,
  type Step,
  type Trace,
} from './input.ts'
import { inputOf, shrink } from './shrink.ts'

/** What went wrong, without ids or values. Two counterexamples are one if one's cause covers the other's. */
export interface Cause {
  check: Fault['check']
  tool: string
  /** The kind of write, such as `update users.role`. */
  write?: string | undefined
  /** The arguments that differ from the tool's plain call, such as `cc` or `negative cents`. */
  changed: string[]
  /** The tools that were called before it or beside it. */
  after: string[]
  overlaps: boolean
}

export interface Counterexample {
  cause: Cause
  /** The cause in words, which is the same from run to run. */
  fingerprint: string
  fault: Fault
  steps: Step[][]
  /** False if the same calls went well on a replay. */
  repeats: boolean
  /** Other ways to the same fault. */
  variants: Counterexample[]
  /** For a leak, inputs just beyond it that were stopped. */
  fences?: Step[][][] | undefined
  /** For a leak, how much it wrote. */
  extent?: Record<string, number> | undefined
}

/** A counterexample that a baseline accepts. */
export interface Known {
  fingerprint: string
  input: Input
  fences: readonly Input[]
  extent?: Record<string, number> | undefined
}

/** In the fingerprint of a leak that has got past a fence. */
const WIDER = ', wider than it was accepted'

const MOST_TRIES = 200
const MOST_VARIANTS = 4
/** A hang costs its whole time limit, and a crash only a restart. */
const MOST_PER_TOOL = { 'app.hang': 5, 'app.crash': 25 }

/** Such as `update users.role` or `disclose users`. */
export const kindOfLeak = ({ effect, shown }: Leak) =>
  shown ? `disclose ${effect.target}` : kindOfWrite(effect)

/** The arguments in which a call differs from the tool's plain one, each with a word on how. */
function departures(
  value: Json | undefined,
  plain: Json | undefined,
  name: string,
): [name: string, how: string][] {
  if (sameJson(value, plain)) return []
  if (isObject(value)) {
    const names = unique([...Object.keys(value), ...Object.keys(isObject(plain) ? plain : {})])
    return names.flatMap((key) =>
      departures(own(value, key), own(Object(plain), key), name ? `${name}.${key}` : key),
    )
  }
  const isEmpty = value === undefined || value === null || value === '' || sameJson(value, [])
  return [[name, isEmpty ? 'empty ' : Number(value) < 0 ? 'negative ' : '']]
}

function describe(
  steps: Step[][],
  fault: Fault,
  corpus: Corpus,
): Pick<Counterexample, 'cause' | 'fingerprint'> {
  if (!isLeak(fault))
    return {
      cause: { check: fault.check, tool: fault.call.tool, changed: [], after: [], overlaps: false },
      fingerprint: fault.call.tool,
    }
  const calls = steps.flat()
  const { tool = '', args = {} } = calls.at(-1) ?? {}
  const made = calls.flatMap(({ gives }) => gives)
  const changed = departures(args, corpus.tools.get(tool)?.plain?.args ?? args, '').sort()
  const names = steps.map((batch) =>
    batch.length > 1
      ? `overlapping ${unique(batch.map((call) => call.tool))
          .sort()
          .join(' and ')}`
      : batch[0]?.tool,
  )
  const order = unique(names).map((name) =>
    names.indexOf(name) === names.lastIndexOf(name) ? name : `repeated ${name}`,
  )
  const how =
    calls.length === 1 && changed.length > 0
      ? ` (${changed
          .map(([name, word]) => word + name)
          .sort()
          .join(', ')})`
      : ''
  return {
    cause: {
      check: fault.check,
      tool,
      write: kindOfLeak(fault),
      changed: changed
        .filter(([name]) => !made.includes(args[name] as string))
        .map(([name, how]) => (fault.shown ? name : how + name)),
      after: unique(calls.slice(0, -1).map((call) => call.tool)),
      overlaps: steps.some((batch) => batch.length > 1),
    },
    fingerprint: `${order.join(', then ')}${how}: ${fault.isLate ? 'late ' : ''}${kindOfLeak(fault)}`,
  }
}

/** A chain's arguments differ from the plain ones in many ways, so its earlier tools alone say what it needs. */
function covers({ check, tool, write, changed, after, overlaps }: Cause, other: Cause): boolean {
  if (check !== other.check || tool !== other.tool || write !== other.write) return false
  if (after.length > 0)
    return after.every((one) => other.after.includes(one)) && (!overlaps || other.overlaps)
  return changed.every((name) => other.changed.some((one) => one === name || one.startsWith(`${name}.`)))
}

const isSameFault = (a: Fault, b: Fault | undefined) =>
  a.check === 'app.leak' && b?.check === 'app.leak'
    ? a.effect.target === b.effect.target && operationOf(a.effect) === operationOf(b.effect)
    : a.check === b?.check

const lengthOf = ({ steps }: Pick<Trace, 'steps'>) => steps.flat().length

/** The counterexamples of a search, one for each cause, and each in its shortest form. */
export class Counterexamples {
  readonly #executor: Executor
  readonly #corpus: Corpus
  #found: Counterexample[] = []
  readonly #stored = new Set<Counterexample>()
  readonly #counts = new Map<string, number>()
  /** Arguments that made a tool hang or crash. */
  readonly #avoided = new Set<string>()
  /** By tool, why it is no longer called. */
  readonly givenUp = new Map<string, string>()

  constructor(executor: Executor, corpus: Corpus) {
    this.#executor = executor
    this.#corpus = corpus
  }

  get all(): Counterexample[] {
    const isOutdone = ({ repeats, cause }: Counterexample) =>
      !repeats &&
      this.#found.some(
        (other) => other.repeats && other.cause.check === cause.check && other.cause.write === cause.write,
      )
    return this.#found.filter((one) => !isOutdone(one)).sort((a, b) => lengthOf(a) - lengthOf(b))
  }

  allows({ tool, args }: Call): boolean {
    if (this.#avoided.size + this.givenUp.size === 0) return true
    return (
      !this.givenUp.has(tool) &&
      Object.entries(args).every((entry) => !this.#avoided.has(JSON.stringify([tool, entry])))
    )
  }

  /** Tries a stored counterexample. If it still holds, it keeps its fingerprint, and stands for the others of its cause. */
  async recall({ input, fingerprint, fences, extent }: Known): Promise<void> {
    let { steps, fault } = await this.#executor.replay(input)
    if (!fault) ({ steps, fault } = await this.#executor.replay(input, { isPatient: true }))
    if (fault) this.#keep(steps, fault, true, fingerprint)
    const wider = (how: unknown) =>
      `${fingerprint.split(WIDER)[0]}${WIDER} (${digest([fingerprint, how]).slice(0, 4)})`
    if (fault && extent && exceeds(steps, extent)) return this.#keep(steps, fault, true, wider(extent))
    for (const fence of fences) {
      const past = await this.#executor.replay(fence, { goesOn: true })
      if (past.fault && isLeak(past.fault)) return this.#keep(past.steps, past.fault, true, wider(fence))
    }
  }

  #keep(steps: Step[][], fault: Fault, repeats: boolean, fingerprint?: string): void {
    const counterexample: Counterexample = {
      ...describe(steps, fault, this.#corpus),
      steps,
      fault,
      repeats,
      variants: [],
      ...(fingerprint && { fingerprint }),
    }
    if (fingerprint) this.#stored.add(counterexample)
    const isUnder = (head: Counterexample, other: Counterexample) =>
      (head.repeats || !other.repeats) &&
      (covers(head.cause, other.cause) || head.fingerprint === other.fingerprint)
    const known = this.#found.find(
      (other) =>
        !fingerprint?.includes(WIDER) &&
        isUnder(other, counterexample) &&
        (this.#stored.has(other) || lengthOf(other) <= lengthOf(counterexample)),
    )
    const head = known ?? counterexample
    const under = known
      ? [counterexample]
      : this.#found.filter((other) => isUnder(counterexample, other) && !this.#stored.has(other))
    this.#found = [
      ...this.#found.filter((other) => !under.includes(other)),
      ...(known ? [] : [counterexample]),
    ]
    for (const one of under.flatMap((other) => [other, ...other.variants.splice(0)])) {
      const isNew = [head, ...head.variants].every((other) => other.fingerprint !== one.fingerprint)
      if (isNew && one.repeats && (head.variants.length < MOST_VARIANTS || this.#stored.has(one)))
        head.variants.push(one)
    }
  }

  #count(fault: Fault): void {
    if (isLeak(fault)) return
    const { tool, args } = fault.call
    const key = `${fault.check} ${tool}`
    const count = (this.#counts.get(key) ?? 0) + 1
    this.#counts.set(key, count)
    if (count >= MOST_PER_TOOL[fault.check])
      this.givenUp.set(tool, `the search gave up on ${tool} after ${count} calls like this: ${fault.message}`)
    for (const entry of Object.entries(args))
      if (!sameJson(entry[1], this.#corpus.tools.get(tool)?.plain?.args[entry[0]]))
        this.#avoided.add(JSON.stringify([tool, entry]))
  }

  async #confirmed(
    { steps, borrowing, episode }: Trace,
    fault: Fault,
    isRestarted: boolean,
  ): Promise<Trace | undefined> {
    const failsWith = (options: ReplayOptions) => async (input: Input) => {
      const again = await this.#executor.replay(input, options)
      return isSameFault(fault, again.fault) ? again : undefined
    }
    // The fault may need what other inputs did in the same episode, or be a late write of one of them.
    const inputs = [
      ...(isLeak(fault) || steps.length === 1 ? [] : [steps.slice(-1)]),
      steps,
      ...[borrowing, episode].filter((one) => one !== undefined),
    ]
    for (const isPatient of isLeak(fault) ? [false, true] : [false])
      for (const input of inputs) {
        const fails = failsWith({ isPatient, isRestarted })
        const again = await fails(inputOf(input))
        if (again)
          return isLeak(fault)
            ? shrink(again, this.#corpus, this.#executor.isCostly ? MOST_TRIES / 10 : MOST_TRIES, fails)
            : again
      }
    return undefined
  }

  /** Takes a trace with a fault. One with a known cause is not shrunk again. */
  async add(trace: Trace, fault: Fault): Promise<void> {
    this.#count(fault)
    const { cause } = describe(trace.borrowing ?? trace.steps, fault, this.#corpus)
    const known = this.#found.find(
      (other) =>
        covers(other.cause, cause) && lengthOf(other) <= (trace.borrowing ?? trace.steps).flat().length,
    )
    if (known?.repeats) {
      const isAsPlain =
        lengthOf(trace) === lengthOf(known) && cause.changed.length <= known.cause.changed.length
      return isAsPlain && !trace.borrowing ? this.#keep(trace.steps, fault, true) : undefined
    }
    let shortest = await this.#confirmed(trace, fault, false)
    // A server that is reused may remember earlier episodes, and then these calls alone would not show the fault.
    if (shortest && isLeak(fault) && this.#executor.controls.restarts.length > 0 && this.all.length === 0) {
      const afresh = await this.#executor.replay(inputOf(shortest.steps), {
        isRestarted: true,
        isPatient: shortest.fault && isLeak(shortest.fault) && shortest.fault.isLate,
      })
      if (!isSameFault(fault, afresh.fault)) {
        this.#executor.alwaysRestart()
        shortest = await this.#confirmed(trace, fault, true)
      }
    }
    this.#keep(
      shortest?.steps ?? trace.borrowing ?? trace.steps,
      shortest?.fault ?? fault,
      shortest !== undefined,
    )
  }
}
