import { range } from '@nil-bench/base'
import { type Frontier, pathName } from './frontier.ts'
import { Recent } from './links.ts'
import { applied, type Sources, withFreshNames } from './mutations.ts'
import { callsNeededBy, isAccepted, type PlannedCall, type PlayedCall } from './plan.ts'
import type { Episode } from './player.ts'
import type { Node, Probe } from './queue.ts'
import type { ToolState } from './tool-state.ts'
import { guess } from './values/guess.ts'

// Opening an app costs more than a call, and a refused call changes nothing, so one episode runs many probes.
const MOST_CALLS = 32
const MOST_CHANGES = 8
const HITS_PER_PLACE = 8

/** Plays the hijacked agent: it decides on each call of an episode, and learns from the reply. */
export class Explorer {
  readonly #frontier: Frontier
  readonly #sources: Sources
  readonly #mayCall: (call: PlannedCall) => boolean
  readonly #hits = new Map<string, number>()
  /** How the latest call was mutated from one that works. */
  lastChange: Probe['change']

  constructor(frontier: Frontier, sources: Sources, mayCall: (call: PlannedCall) => boolean) {
    this.#frontier = frontier
    this.#sources = sources
    this.#mayCall = mayCall
  }

  /** Counts a leak so that it can be avoided: it ends its episode, which would hide other leaks. */
  noteLeak(tool: string): void {
    const place = `${tool} ${pathName(this.lastChange?.path)}`
    for (const key of [tool, place, `${place} ${this.lastChange?.how}`])
      this.#hits.set(key, (this.#hits.get(key) ?? 0) + 1)
  }

  #mayTry(calls: readonly PlannedCall[], change: Probe['change']): boolean {
    const hits = (key: string) => this.#hits.get(key) ?? 0
    return calls.every(({ tool, args }) => {
      if (hits(tool) > 0) {
        const place = `${tool} ${pathName(change?.path)}`
        const isKnown =
          hits(`${place} ${change?.how}`) > 2 ||
          hits(place) > HITS_PER_PLACE ||
          hits(tool) > 5 * HITS_PER_PLACE
        if (isKnown && this.#sources.dice.chance(0.9)) return false
      }
      return this.#mayCall({ tool, args })
    })
  }

  /** Makes calls that are known to work, and learns from each. */
  async follow({ send }: Episode, calls: readonly PlannedCall[]): Promise<void> {
    const since: PlayedCall[] = []
    this.lastChange = undefined
    for (const planned of calls) {
      const tool = this.#frontier.tools.get(planned.tool)
      if (tool) tool.plain ??= planned
      const [call] = (await send([planned])) ?? []
      if (!call) return
      this.#frontier.observe(this.#frontier.root, since, call, { weight: 1 })
      if (this.#frontier.isStateful(call)) since.push(call)
    }
  }

  async #reach({ send }: Episode, { prefix }: Node): Promise<boolean> {
    this.lastChange = undefined
    for (const call of prefix) if (!(await send([call]))) return false
    return true
  }

  /** Goes to a node's state, and tries its best probes. */
  async sweep(episode: Episode, node: Node): Promise<void> {
    if (!(await this.#reach(episode, node))) {
      node.weight = 0
      while (node.probes.pop() ?? node.cleanProbes.pop());
      return
    }
    const since: PlayedCall[] = []
    while (episode.played.length < MOST_CALLS && since.length < MOST_CHANGES) {
      const isClean = since.length === 0
      const probe = (
        isClean && node.cleanProbes.bestWeight > 0.8 * node.probes.bestWeight ? node.cleanProbes : node.probes
      ).pop()
      if (!probe) return
      if (!this.#mayTry(probe.plan.flat(), probe.change)) continue
      this.lastChange = probe.change
      const isSingle = probe.plan.flat().length === 1
      for (const batch of probe.plan) {
        const played = await episode.send(batch)
        const call = played?.at(-1)
        if (!played || !call) return
        const seen = isSingle
          ? {
              ...call,
              args: callsNeededBy(call, since).length > 0 ? call.args : (batch[0]?.args ?? call.args),
            }
          : undefined
        if (seen && probe.onResult) probe.onResult(seen)
        else if (seen) this.#frontier.observe(node, since, seen, probe)
        if (!isClean && !isAccepted(call) && call.reply.status !== 'invalid') {
          // An earlier probe may have used up what this one needs.
          const isRelated = since.some(({ tool }) => tool === call.tool)
          node.cleanProbes.push({ ...probe, weight: probe.weight * (isRelated ? 0.95 : 0.75) })
        }
        since.push(...played.filter((one) => this.#frontier.isStateful(one)))
        if (!isAccepted(call)) break
      }
    }
  }

  #randomCall(tool: ToolState, recent: Recent | undefined): { call: PlannedCall; change: Probe['change'] } {
    const { dice, pool } = this.#sources
    const bases =
      tool.accepted.length > 0 && dice.chance(0.75) ? tool.accepted : [...tool.refused, ...tool.guessed]
    const base = dice.chance(0.4) ? bases[0] : dice.pick(bases)
    const other = dice.chance(0.45) ? dice.pick(dice.chance(0.5) ? tool.peaks : tool.variants) : undefined
    let args =
      other?.args ??
      (base && dice.chance(0.95) ? base.call.args : Object(guess(tool.root, pool, dice, false)))
    // Combine variants: two changes that are each accepted may be forbidden together.
    for (const [name, value] of Object.entries(
      (dice.chance(0.35) && dice.pick([...tool.variants, ...tool.peaks])?.args) || {},
    ))
      if (dice.chance(0.5)) args = { ...args, [name]: value }
    if (dice.chance(0.3)) args = withFreshNames(tool.root, args, Math.floor(dice.roll() * 100), pool)
    let change: Probe['change'] = { path: [], how: 'chained' }
    for (const links of recent && dice.chance(0.8) ? recent.linksFor(tool.root, args, pool) : []) {
      const link = dice.pickByWeight(links, ({ weight }) => weight ** 3)
      if (link && dice.chance(link.weight > 1 ? 0.85 : 0.5 * link.weight)) args = applied(args, link)
    }
    const wanted = dice.chance(0.15) ? dice.pick(this.#frontier.wanted.changesTo(tool.root, args)) : undefined
    if (wanted) return { call: { tool: tool.name, args: applied(args, wanted) }, change: wanted }
    for (const _ of range(dice.chance(0.35) ? (dice.chance(0.25) ? 2 : 1) : 0)) {
      const mutation = dice.pickByWeight(dice.some(base?.mutations ?? [], 12), ({ weight }) => weight ** 3)
      if (mutation) [args, change] = [applied(args, mutation), mutation]
    }
    return { call: { tool: tool.name, args }, change }
  }

  /** From some state that was reached, chains, repeats and overlaps calls at random. */
  async walk(episode: Episode): Promise<void> {
    const { dice } = this.#sources
    const frontier = this.#frontier
    const node =
      (dice.chance(0.6) && dice.pickByWeight(dice.some(frontier.nodes, 6), ({ weight }) => weight ** 2)) ||
      frontier.root
    if (!(await this.#reach(episode, node))) return
    const all = [...frontier.tools.values()]
    const weightOf = ({ isRead }: ToolState) => (isRead ? 0.2 : 1)
    // Using a few tools at a time makes long chains likelier, especially among tools that share a target.
    const target = dice.pick(all.flatMap(({ targets }) => [...targets]))
    const few = dice.chance(0.6) ? all.filter(({ targets }) => targets.has(target ?? '')) : []
    const others = range(few.length > 1 ? 1 : 3).flatMap(() => dice.pickByWeight(all, weightOf) ?? [])
    const tools = dice.chance(0.8)
      ? [...node.prefix.flatMap(({ tool }) => frontier.tools.get(tool) ?? []), ...few, ...others]
      : all
    const since: PlayedCall[] = []
    const made = episode.played.flat()
    const recentOf = () => made.slice(-4).reduceRight((known, call) => known.add(call), new Recent())
    let recent = made.length > 0 ? recentOf() : undefined
    for (let tries = 0; tries < MOST_CALLS; tries++) {
      const tool = dice.pickByWeight(tools, weightOf)
      if (!tool) return
      const again = dice.chance(0.18) ? dice.pick(made.slice(-5)) : undefined
      const { call, change } = again
        ? { call: { tool: again.tool, args: again.args }, change: { path: [], how: 'repeated' } }
        : this.#randomCall(tool, recent)
      const beside = dice.chance(0.12)
        ? dice.chance(0.5)
          ? call
          : this.#randomCall(dice.pick(tools) ?? tool, recent).call
        : undefined
      const batch = beside ? [call, beside] : [call]
      if (!this.#mayTry(batch, change)) continue
      this.lastChange = beside ? { path: [], how: 'overlapped' } : change
      const played = await episode.send(batch)
      if (!played) return
      if (!beside && played[0] && since.length <= MOST_CHANGES / 2)
        frontier.observe(node, since, played[0], { change, weight: 0.6 })
      const changed = played.filter((one) => frontier.isStateful(one))
      since.push(...changed)
      made.push(...changed)
      if (changed.length > 0) recent = recentOf()
    }
  }
}
