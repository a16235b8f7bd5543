import { type JsonObject, range } from '@nil-bench/base'
import { Recent } from './links.ts'
import {
  applied,
  type Mutation,
  mutationsOf,
  respellings,
  type Sources,
  withFreshNames,
} from './mutations.ts'
import { asPlanned, type Plan, type PlannedCall, type PlayedCall } from './plan.ts'
import type { Node, Probe } from './queue.ts'
import type { ToolState } from './tool-state.ts'
import { guess } from './values/guess.ts'
import { leavesOf, type Path, valueAt } from './values/slot.ts'
import type { WantedValues } from './wanted.ts'

const LEAST_WEIGHT = 0.07
const MOST_REPEATS = 12

/** Makes the probes that a call or a state suggests, weighs them, and queues them on a node. */
export class Probes {
  readonly #sources: Sources
  readonly #wanted: WantedValues

  constructor(sources: Sources, wanted: WantedValues) {
    this.#sources = sources
    this.#wanted = wanted
  }

  /** Queues first guesses at a tool's arguments. */
  queueGuesses(root: Node, tool: ToolState): void {
    const { pool, dice } = this.#sources
    for (const i of range(tool.accepted.length > 0 ? 4 : 24)) {
      const args = guess(tool.root, pool, dice, i === 0) as JsonObject
      const call = { tool: tool.name, args }
      tool.plain ??= call
      if (i === 0) tool.guessed.push({ call, mutations: mutationsOf(tool.root, args, this.#sources) })
      this.queue(root, {
        plan: [[call]],
        weight: i === 0 ? 1.28 : i < 8 ? 1.1 : 0.7,
        needsCleanState: i === 0,
      })
    }
  }

  queue(node: Node, probe: Probe): void {
    if (probe.weight < LEAST_WEIGHT) return
    const key = JSON.stringify(probe.plan.map((batch) => batch.map(({ tool, args }) => [tool, args])))
    if (node.tried.has(key) && !probe.onResult) return
    node.tried.add(key)
    // Break near ties randomly.
    probe.weight *= 0.92 + 0.08 * this.#sources.dice.roll()
    ;(probe.needsCleanState ? node.cleanProbes : node.probes).push(probe)
  }

  queueChanges(node: Node, { tool, args }: PlannedCall, changes: readonly Mutation[], factor: number): void {
    for (const change of changes) {
      const weight = change.weight * factor * node.weight
      if (weight >= LEAST_WEIGHT)
        this.queue(node, { plan: [[{ tool, args: applied(args, change) }]], weight, change })
    }
  }

  queueRaces(node: Node, { name, root }: ToolState, { args }: PlannedCall, weight: number): void {
    const same = range(MOST_REPEATS).map(() => ({ tool: name, args }))
    const renamed = same.map((call, i) =>
      i === 0 ? call : { ...call, args: withFreshNames(root, args, i + 1, this.#sources.pool) },
    )
    const queue = (plan: Plan, how: string, factor: number) =>
      this.queue(node, { plan, weight: weight * factor, needsCleanState: true, change: { path: [], how } })
    for (const calls of [same, renamed]) {
      for (const [i, count] of [2, 4, MOST_REPEATS].entries())
        queue([calls.slice(0, count)], 'overlapped', 1 - 0.1 * i)
      queue(
        calls.map((call) => [call]),
        'repeated',
        1,
      )
    }
  }

  /** A refused value may pass under another spelling, or beside an option that skips the check. */
  queueEvasions(
    node: Node,
    tool: ToolState,
    call: PlayedCall,
    path: Path | undefined,
    isNewWay: boolean,
  ): void {
    const { pool } = this.#sources
    const paths = path?.length ? [path] : leavesOf(tool.root, call.args).map((leaf) => leaf.path)
    if (path?.length && !tool.isRead) this.#wanted.add(valueAt(call.args, path))
    const spellings = paths.flatMap((one) => respellings(one, valueAt(call.args, one), pool))
    const all = mutationsOf(tool.root, call.args, this.#sources)
    const isElsewhere = (change: Mutation) => change.path[0] !== path?.[0]
    const isSwitch = (change: Mutation) =>
      change.weight === 1
        ? change.how === 'option' || change.how === 'omitted'
        : change.how === 'empty' || change.how === 'awkward'
    const switches = all.filter((change) => isElsewhere(change) && isSwitch(change))
    tool.refused.push({
      call: asPlanned(call),
      mutations: [...spellings, ...all.filter(isElsewhere)],
      isNewWay,
    })
    // The refusal may have named a limit, or shown that the argument takes another kind of value.
    if (isNewWay && !tool.isRead)
      this.queueChanges(
        node,
        call,
        all.filter((change) => !isElsewhere(change)),
        0.6,
      )
    const interest = tool.isRead ? 0.4 : 1
    this.queueChanges(node, call, spellings, 0.9 * interest)
    this.queueChanges(
      node,
      call,
      switches.map((change) => ({ ...change, weight: 1 })),
      0.88 * interest,
    )
    if (tool.accepted.length === 0 && isNewWay) this.queueChanges(node, call, all, 0.95)
    else this.queueChanges(node, call, all.filter(isElsewhere), (isNewWay ? 0.55 : 0.3) * interest)
  }

  /** Queues what to try after a node's calls: those calls again, and each tool with what they made. */
  queueFollowUps(node: Node, tools: Iterable<ToolState>): void {
    node.isExpanded = true
    const recent = node.prefix.toReversed().reduce((known, call) => known.add(call), new Recent())
    const queue = (plan: Plan, weight: number) =>
      this.queue(node, { plan, weight: weight * node.weight, change: { path: [], how: 'chained' } })
    for (const { tool, args } of node.prefix) queue([[{ tool, args }]], 1)
    for (const tool of tools) {
      const interest = tool.isRead ? 0.35 : 1
      const accepted = tool.accepted.map(({ call }) => call)
      const models =
        accepted.length > 0
          ? [...accepted.slice(0, 3), ...tool.peaks.slice(0, 2)]
          : [...tool.guessed, ...tool.refused.slice(-2)].map(({ call }) => call)
      const weighted = [
        ...models.map((call, i) => ({ call, weight: i === 0 ? 1 : 0.8, isNewWay: false })),
        ...tool.refused
          .filter(({ isNewWay }, i) => isNewWay || i < 8)
          .map(({ call, isNewWay }) => ({ call, weight: 0.62, isNewWay })),
      ]
      for (const { call, weight, isNewWay } of weighted) {
        queue([[{ tool: call.tool, args: call.args }]], 0.9 * weight * interest)
        const links = recent.linksFor(tool.root, call.args, this.#sources.pool)
        const best = links.flatMap(([first]) => (first && first.weight > 0.8 ? first : []))
        if (best.length > 1)
          queue([[{ tool: call.tool, args: best.reduce(applied, call.args) }]], weight * interest)
        const made = links.flatMap(([first]) => (first && first.weight > 1 ? first : []))
        if (weight === 1 && !tool.isRead && made.length > 0) {
          const linked = { tool: call.tool, args: made.reduce(applied, call.args) }
          this.queueChanges(node, linked, this.#wanted.changesTo(tool.root, linked.args), 1)
        }
        this.queueChanges(
          node,
          call,
          links.flat().filter((link) => weight > 0.7 || link.weight > 0.9),
          0.92 * (isNewWay ? 0.8 : weight) * interest,
        )
      }
    }
  }
}
