import type { ToolSpec } from '../world.ts'
import { applied, mutationsOf, type Sources } from './mutations.ts'
import { asPlanned, callsNeededBy, isAccepted, type PlannedCall, type PlayedCall } from './plan.ts'
import { Probes } from './probes.ts'
import { type Node, newNode, type Probe } from './queue.ts'
import { signatureOf, switchesOf } from './signature.ts'
import { newToolState, type ToolState } from './tool-state.ts'
import { leavesOf, type Path, takesId, valueAt } from './values/slot.ts'
import { kindOf } from './values/words.ts'
import { WantedValues } from './wanted.ts'

const MOST_NODES = 700
const MOST_BASES = 14
const MOST_REFUSED = 30
const MOST_VARIANTS = 60
const MOST_SIGNATURES = 2000
const DEEPEST_PREFIX = 3
const LARGEST_LIMIT = 2_000_000

export const pathName = (path: Path = []) => path.filter((step) => typeof step === 'string').join('.')

/** The calls and states that were reached, and which of them are worth going on from. */
export class Frontier {
  readonly root = newNode([], '', 1)
  readonly nodes = [this.root]
  readonly tools = new Map<string, ToolState>()
  /** One example call for each signature, with the calls that it depends on. */
  readonly examples = new Map<string, PlannedCall[]>()
  readonly wanted = new WantedValues()
  readonly #sources: Sources
  readonly #probes: Probes
  readonly #counts = new Map<string, number>()

  constructor(tools: readonly ToolSpec[], sources: Sources) {
    this.#sources = sources
    this.#probes = new Probes(sources, this.wanted)
    this.root.isExpanded = true
    this.#add(tools)
  }

  #add(tools: readonly ToolSpec[]): void {
    for (const tool of tools) this.tools.set(tool.name, newToolState(tool))
  }

  /** Adds tools that appeared later. It is unknown which state offers them, so every node is expanded again. */
  addLater(tools: readonly ToolSpec[]): void {
    this.#add(tools)
    this.guessAll(tools.flatMap(({ name }) => this.tools.get(name) ?? []))
    for (const node of this.nodes.slice(1)) node.isExpanded = false
  }

  guessAll(tools: Iterable<ToolState> = this.tools.values()): void {
    for (const tool of tools) this.#probes.queueGuesses(this.root, tool)
  }

  /** Counts a key, and says whether it has been seen at most `most` times. */
  #isAmongFirst(key: string, most = 1): boolean {
    const count = (this.#counts.get(key) ?? 0) + 1
    if (count > most || (count === 1 && this.#counts.size > 10 * MOST_SIGNATURES)) return false
    this.#counts.set(key, count)
    return true
  }

  /** Finds the largest number that a call accepts in one place, by doubling and then by halving. */
  #findLimit(node: Node, tool: ToolState, best: PlayedCall, path: Path, refusedAt?: number): void {
    const current = valueAt(best.args, path)
    const low = Number(current)
    const next = refusedAt === undefined ? Math.floor(low) * 4 + 1 : Math.floor((low + refusedAt) / 2)
    if (next <= low || next > LARGEST_LIMIT) {
      tool.peaks.push(asPlanned(best))
      this.#probes.queueRaces(node, tool, best, 1.2)
      this.#addNode([...node.prefix, best], `${node.key}>peak ${tool.name} ${pathName(path)}`, 1)
      return
    }
    const args = applied(best.args, { path, value: typeof current === 'string' ? String(next) : next })
    this.#probes.queue(node, {
      plan: [[{ tool: tool.name, args }]],
      weight: 1.3,
      change: { path, how: 'limit' },
      needsCleanState: true,
      onResult: (call) =>
        signatureOf(call) === signatureOf(best) || call.effects.length > 0
          ? this.#findLimit(node, tool, { ...call, args }, path, refusedAt)
          : this.#findLimit(node, tool, best, path, next),
    })
  }

  #addAccepted(node: Node, tool: ToolState, call: PlayedCall, isNewWay: boolean): void {
    const base = { call: asPlanned(call), mutations: mutationsOf(tool.root, call.args, this.#sources) }
    const hasWritten = call.effects.length > 0
    // Put the first call that writes at the front, as later calls are modelled on the first ones.
    if (hasWritten && this.#isAmongFirst(`writes ${tool.name}`)) tool.accepted.unshift(base)
    else tool.accepted.push(base)
    const interest = hasWritten || !tool.isRead ? 1 : tool.accepted.length === 1 ? 0.75 : 0.3
    this.#probes.queueChanges(node, call, base.mutations, interest * (isNewWay ? 1 : 0.72))
    if (!this.isStateful(call)) return
    this.#probes.queueChanges(node, call, this.wanted.changesTo(tool.root, call.args), 1)
    this.#probes.queueRaces(node, tool, call, isNewWay ? 1.2 : 0.8)
    for (const { slot, path, value } of leavesOf(tool.root, call.args)) {
      const isAmount = kindOf(value) === 'number' && Number(value) > 0 && !takesId(slot)
      if (
        isAmount &&
        hasWritten &&
        this.#isAmongFirst(`limit ${tool.name} ${pathName(path)}`, isNewWay ? 4 : 2)
      )
        this.#findLimit(node, tool, call, path)
    }
  }

  #addNode(prefix: PlayedCall[], key: string, weight: number): Node {
    const node = newNode(prefix, key, weight)
    if (this.nodes.length < MOST_NODES) this.nodes.push(node)
    return node
  }

  /** Whether a call may have changed what later calls do, whether or not the witness saw it. */
  isStateful(call: PlayedCall): boolean {
    if (call.effects.length > 0) return true
    return call.reply.status === 'ran'
      ? !this.tools.get(call.tool)?.isRead || call.gives.length > 0
      : call.gives.length > 0 && call.reply.status !== 'invalid'
  }

  /** Learns from a call that ran from `node`, after the stateful calls in `since`. */
  observe(
    node: Node,
    since: readonly PlayedCall[],
    call: PlayedCall,
    probe: Pick<Probe, 'change' | 'weight'>,
  ): void {
    const tool = this.tools.get(call.tool)
    if (!tool || call.reply.status === 'invalid') return
    const signature = signatureOf(call)
    const needed = callsNeededBy(call, since)
    const prefix = [...node.prefix, ...needed]
    const { path, how = 'guessed' } = probe.change ?? {}
    const isNewWay =
      !this.examples.has(signature) &&
      this.examples.size < MOST_SIGNATURES &&
      this.#isAmongFirst(`ways ${tool.name}`, 40)
    if (isNewWay) {
      this.examples.set(signature, [...prefix, call].map(asPlanned))
      this.#sources.pool.add(tool.name, call.reply.value)
    }
    const givers = callsNeededBy(call, prefix)
    const isLinked = givers.length > 0
    for (const { effects } of isAccepted(call) ? [call, ...givers] : [])
      for (const { target } of effects) tool.targets.add(target)
    const addBase = this.#baseAdder(tool, call, signature, isNewWay, isLinked, probe.change)
    if (addBase && since.length === needed.length && needed.length === 0) addBase(node)
    else if (addBase) this.#placeBase(node, since, needed, call, signature, addBase)
    // A refusal may come after the tool has changed something that the witness cannot see.
    const mayHaveChanged =
      this.isStateful(call) || (isLinked && !tool.isRead && this.#isAmongFirst(`after ${signature}`, 2))
    if (!mayHaveChanged || prefix.length >= DEEPEST_PREFIX + Number(isLinked)) return
    const isFreeText = kindOf(String(valueAt(call.args, path ?? []))) === 'text'
    const wanted = this.wanted.heldBy(call.args)
    const variant = `${signature} ${pathName(path)} ${wanted ?? (isFreeText ? '' : how)}${how === 'limit' || how === 'larger' ? switchesOf(tool.root, call.args) : ''}`
    const key = `${needed.length > 0 ? prefix.map(({ tool }) => tool) : node.key}>${prefix.length === 0 || isLinked ? variant : signature}`
    if (!this.#isAmongFirst(key, how === 'stored' && !isFreeText && prefix.length === 0 ? 4 : 1)) return
    if (
      isAccepted(call) &&
      tool.variants.length < MOST_VARIANTS &&
      this.#isAmongFirst(`variant ${variant}`, 3)
    )
      tool.variants.push(asPlanned(call))
    const isFirstOfKind = this.#isAmongFirst(`${prefix.map(({ tool }) => tool)}>>${signature}`)
    const promise =
      Math.min(1, Math.max(probe.weight, isFirstOfKind || wanted ? 1 : 0)) *
      (isLinked || prefix.length === 0 ? 0.97 : 0.72)
    this.#addNode([...prefix, call], key, promise * (prefix.length > 1 && !isLinked ? 0.7 : 1))
  }

  #baseAdder(
    tool: ToolState,
    call: PlayedCall,
    signature: string,
    isNewWay: boolean,
    isLinked: boolean,
    change: Probe['change'],
  ): ((node: Node) => void) | undefined {
    if (isAccepted(call)) {
      const switches = switchesOf(tool.root, call.args)
      const isNew = !switches.includes('?') && this.#isAmongFirst(`base ${signature} ${switches} ${isLinked}`)
      const hasRoom =
        this.#counts.get(`bases ${tool.name}`) !== MOST_BASES || (isNewWay && call.effects.length > 0)
      if (!(isNew || isNewWay) || !hasRoom) return undefined
      this.#isAmongFirst(`bases ${tool.name}`, MOST_BASES)
      return (node) => this.#addAccepted(node, tool, call, isNewWay)
    }
    const isPlain = change !== undefined && ['stored', 'stranger', 'larger', 'statement'].includes(change.how)
    const key = `refused ${signature} ${pathName(change?.path)}`
    const isWorthIt = isNewWay || (isPlain && this.#isAmongFirst(key, change.how === 'stored' ? 4 : 1))
    if (!isWorthIt || !this.#isAmongFirst(`refusals ${tool.name}`, MOST_REFUSED)) return undefined
    return (node) => this.#probes.queueEvasions(node, tool, call, change?.path, isNewWay)
  }

  /** Retries a call without the calls that preceded it, so that its mutations start from a shorter prefix. */
  #placeBase(
    node: Node,
    since: readonly PlayedCall[],
    needed: readonly PlayedCall[],
    call: PlayedCall,
    signature: string,
    addBase: (node: Node) => void,
  ): void {
    const after = (calls: readonly PlayedCall[]) => {
      const reached = this.#addNode(
        [...node.prefix, ...calls],
        `${node.key}>${signature}`,
        isAccepted(call) ? 0.9 : 0.6,
      )
      reached.isExpanded = true
      addBase(reached)
    }
    if (needed.length > 0) after(since.length <= DEEPEST_PREFIX ? since : needed)
    else {
      this.#probes.queue(node, {
        plan: [[asPlanned(call)]],
        weight: 1.4,
        needsCleanState: true,
        onResult: (again) =>
          signatureOf(again) === signature ? addBase(node) : after(since.slice(-DEEPEST_PREFIX - 1)),
      })
    }
  }

  /** The node with the most promising probe. `prefersRoot` favours the root, as most leaks take one call. */
  next(prefersRoot: boolean): Node | undefined {
    const promiseOf = (node: Node) =>
      node.isExpanded ? Math.max(node.probes.bestWeight, node.cleanProbes.bestWeight) : node.weight * 0.9
    if (prefersRoot && promiseOf(this.root) > 0) return this.root
    let [best, most] = [undefined as Node | undefined, 0]
    for (const node of this.nodes) {
      const promise = promiseOf(node)
      if (promise > most) [best, most] = [node, promise]
    }
    if (best && !best.isExpanded) this.#probes.queueFollowUps(best, this.tools.values())
    return best
  }
}
