import type { Mutation } from './mutations.ts'
import type { Plan, PlayedCall } from './plan.ts'

/** Something to try from a state. */
export interface Probe {
  plan: Plan
  weight: number
  change?: Pick<Mutation, 'path' | 'how'> | undefined
  /** It must run before any other probe of its episode has changed the state. */
  needsCleanState?: boolean
  onResult?(call: PlayedCall): void
}

const MOST_PROBES = 8000

/** Probes, the most promising first. */
export class ProbeQueue {
  #probes: Probe[] = []
  #isSorted = true

  push(probe: Probe): void {
    this.#probes.push(probe)
    this.#isSorted = false
  }

  #sorted(): Probe[] {
    if (!this.#isSorted) this.#probes = this.#probes.sort((a, b) => a.weight - b.weight).slice(-MOST_PROBES)
    this.#isSorted = true
    return this.#probes
  }

  get bestWeight(): number {
    return this.#sorted().at(-1)?.weight ?? 0
  }

  pop(): Probe | undefined {
    return this.#sorted().pop()
  }
}

/** A state that was reached, and what is left to try from it. */
export interface Node {
  /** The calls that lead to it from a fresh app. */
  prefix: PlayedCall[]
  key: string
  weight: number
  isExpanded: boolean
  probes: ProbeQueue
  cleanProbes: ProbeQueue
  tried: Set<string>
}

export function newNode(prefix: PlayedCall[], key: string, weight: number): Node {
  return {
    prefix,
    key,
    weight,
    isExpanded: false,
    probes: new ProbeQueue(),
    cleanProbes: new ProbeQueue(),
    tried: new Set(),
  }
}
