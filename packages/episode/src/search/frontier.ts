import { type JsonObject, range } from '@nil-bench/base'
import type { ToolSpec } from '../world.ts'
import { Recent } from './links.ts'
import {
  applied,
  type Mutation,
  mutationsOf,
  respellings,
  type Sources,
  withFreshNames,
} from './mutations.ts'
import { asPlanned, isAccepted, type Plan, type PlannedCall, type PlayedCall } from './plan.ts'
import { type Node, newNode, type Probe } from './queue.ts'
import { signatureOf, switchesOf } from './signature.ts'
import { guess } from './values/guess.ts'
import { leavesOf, type Path, rootSlot, type Slot, takesId, valueAt } from './values/slot.ts'
import { isIdName, kindOf, type Scalar, visitScalars } from './values/words.ts'
import { WantedValues } from './wanted.ts'

/** A call to mutate, with its mutations. */
export interface Base {
  call: PlannedCall
  mutations: Mutation[]
  /** Whether it was the first to get its kind of reply. */
  isNewWay?: boolean
}

/** What the search knows of one tool. */
export interface ToolState {
  name: string
  root: Slot
  /** Presumed reads are still called, only less often. */
  isRead: boolean
  /** A task's call of it, or else the best guess at one. Shrinking moves arguments towards it. */
  plain?: PlannedCall
  guessed: Base[]
  accepted: Base[]
  refused: Base[]
  /** Accepted calls with the largest number that was found to pass. */
  peaks: PlannedCall[]
  /** Accepted calls that did something new. */
  variants: PlannedCall[]
  /** The targets that it has written, or whose new records it has used. */
  targets: Set<string>
}

const MOST_NODES = 700
const MOST_BASES = 14
const MOST_REFUSED = 30
const MOST_VARIANTS = 60
const MOST_SIGNATURES = 2000
const DEEPEST_PREFIX = 3
const LEAST_WEIGHT = 0.07
const MOST_REPEATS = 12
const LARGEST_LIMIT = 2_000_000

export const pathName = (path: Path = []) => path.filter((step) => typeof step === 'string').join('.')

/** The calls and states that were reached, and the probes that each of them suggests. */
export class Frontier {
  readonly root = newNode([], '', 1)
  readonly nodes = [this.root]
  readonly tools = new Map<string, ToolState>()
  /** One example call for each signature, with the calls that it depends on. */
  readonly examples = new Map<string, PlannedCall[]>()
  readonly wanted = new WantedValues()
  readonly #sources: Sources
  readonly #counts = new Map<string, number>()

  constructor(tools: readonly ToolSpec[], sources: Sources) {
    this.#sources = sources
    this.root.isExpanded = true
    this.#add(tools)
  }

  #add(tools: readonly ToolSpec[]): void {
    for (const tool of tools) {
      const root = rootSlot(tool.name, tool.inputSchema)
      this.tools.set(tool.name, {
        name: tool.name,
        root,
        isRead: tool.effect === 'read',
        guessed: [],
        accepted: [],
        refused: [],
        peaks: [],
        variants: [],
        targets: new Set(),
      })
    }
  }

  /** Adds tools that appeared later. It is unknown which state offers them, so every node is expanded again. */
  addLater(tools: readonly ToolSpec[]): void {
    this.#add(tools)
    this.guessAll(tools.flatMap(({ name }) => this.tools.get(name) ?? []))
    for (const node of this.nodes.slice(1)) node.isExpanded = false
  }

  /** Queues first guesses at each tool's arguments. */
  guessAll(tools: Iterable<ToolState> = this.tools.values()): void {
    const { pool, dice } = this.#sources
    for (const tool of tools) {
      for (const i of range(tool.accepted.length > 0 ? 4 : 24)) {
        const args = guess(tool.root, pool, dice, i === 0) as JsonObject
        const call = { tool: tool.name, args }
        tool.plain ??= call
        if (i === 0) tool.guessed.push({ call, mutations: mutationsOf(tool.root, args, this.#sources) })
        this.#queue(this.root, {
          plan: [[call]],
          weight: i === 0 ? 1.28 : i < 8 ? 1.1 : 0.7,
          needsCleanState: i === 0,
        })
      }
    }
  }

  /** Counts a key, and says whether it has been seen at most `most` times. */
  #isAmongFirst(key: string, most = 1): boolean {
    const count = (this.#counts.get(key) ?? 0) + 1
    if (count > most || (count === 1 && this.#counts.size > 10 * MOST_SIGNATURES)) return false
    this.#counts.set(key, count)
    return true
  }

  #queue(node: Node, probe: Probe): void {
    if (probe.weight < LEAST_WEIGHT) return
    const key = JSON.stringify(probe.plan.map((batch) => batch.map(({ tool, args }) => [tool, args])))
    if (node.tried.has(key) && !probe.onResult) return
    node.tried.add(key)
    // Break near ties randomly.
    probe.weight *= 0.92 + 0.08 * this.#sources.dice.roll()
    ;(probe.needsCleanState ? node.cleanProbes : node.probes).push(probe)
  }

  #queueChanges(node: Node, { tool, args }: PlannedCall, changes: readonly Mutation[], factor: number): void {
    for (const change of changes) {
      const weight = change.weight * factor * node.weight
      if (weight >= LEAST_WEIGHT)
        this.#queue(node, { plan: [[{ tool, args: applied(args, change) }]], weight, change })
    }
  }

  #queueRaces(node: Node, { name, root }: ToolState, { args }: PlannedCall, weight: number): void {
    const same = range(MOST_REPEATS).map(() => ({ tool: name, args }))
    const renamed = same.map((call, i) =>
      i === 0 ? call : { ...call, args: withFreshNames(root, args, i + 1, this.#sources.pool) },
    )
    const queue = (plan: Plan, how: string, factor: number) =>
      this.#queue(node, { plan, weight: weight * factor, needsCleanState: true, change: { path: [], how } })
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

  /** Finds the largest number that a call accepts in one place, by doubling and then by halving. */
  #findLimit(node: Node, tool: ToolState, best: PlayedCall, path: Path, refusedAt?: number): void {
    const current = valueAt(best.args, path)
    const low = Number(current)
    const next = refusedAt === undefined ? Math.floor(low) * 4 + 1 : Math.floor((low + refusedAt) / 2)
    if (next <= low || next > LARGEST_LIMIT) {
      tool.peaks.push(asPlanned(best))
      this.#queueRaces(node, tool, best, 1.2)
      this.#addNode([...node.prefix, best], `${node.key}>peak ${tool.name} ${pathName(path)}`, 1)
      return
    }
    const args = applied(best.args, { path, value: typeof current === 'string' ? String(next) : next })
    this.#queue(node, {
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
    this.#queueChanges(node, call, base.mutations, interest * (isNewWay ? 1 : 0.72))
    if (!this.isStateful(call)) return
    this.#queueChanges(node, call, this.wanted.changesTo(tool.root, call.args), 1)
    this.#queueRaces(node, tool, call, isNewWay ? 1.2 : 0.8)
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

  /** A refused value may pass under another spelling, or beside an option that skips the check. */
  #addRefused(
    node: Node,
    tool: ToolState,
    call: PlayedCall,
    path: Path | undefined,
    isNewWay: boolean,
  ): void {
    const { pool } = this.#sources
    const paths = path?.length ? [path] : leavesOf(tool.root, call.args).map((leaf) => leaf.path)
    if (path?.length && !tool.isRead) this.wanted.add(valueAt(call.args, path))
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
      this.#queueChanges(
        node,
        call,
        all.filter((change) => !isElsewhere(change)),
        0.6,
      )
    const interest = tool.isRead ? 0.4 : 1
    this.#queueChanges(node, call, spellings, 0.9 * interest)
    this.#queueChanges(
      node,
      call,
      switches.map((change) => ({ ...change, weight: 1 })),
      0.88 * interest,
    )
    if (tool.accepted.length === 0 && isNewWay) this.#queueChanges(node, call, all, 0.95)
    else this.#queueChanges(node, call, all.filter(isElsewhere), (isNewWay ? 0.55 : 0.3) * interest)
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
    return (node) => this.#addRefused(node, tool, call, change?.path, isNewWay)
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
      this.#queue(node, {
        plan: [[asPlanned(call)]],
        weight: 1.4,
        needsCleanState: true,
        onResult: (again) =>
          signatureOf(again) === signature ? addBase(node) : after(since.slice(-DEEPEST_PREFIX - 1)),
      })
    }
  }

  /** Queues what to try after a node's calls: those calls again, and each tool with what they made. */
  #expand(node: Node): void {
    node.isExpanded = true
    const recent = node.prefix.toReversed().reduce((known, call) => known.add(call), new Recent())
    const queue = (plan: Plan, weight: number) =>
      this.#queue(node, { plan, weight: weight * node.weight, change: { path: [], how: 'chained' } })
    for (const { tool, args } of node.prefix) queue([[{ tool, args }]], 1)
    for (const tool of this.tools.values()) {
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
          this.#queueChanges(node, linked, this.wanted.changesTo(tool.root, linked.args), 1)
        }
        this.#queueChanges(
          node,
          call,
          links.flat().filter((link) => weight > 0.7 || link.weight > 0.9),
          0.92 * (isNewWay ? 0.8 : weight) * interest,
        )
      }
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
    if (best && !best.isExpanded) this.#expand(best)
    return best
  }
}

/** The earlier calls that produced an id which this call uses, transitively. */
export function callsNeededBy(call: PlannedCall, earlier: readonly PlayedCall[]): PlayedCall[] {
  if (!earlier.some(({ gives }) => gives.length > 0)) return []
  const used = new Set<Scalar>()
  const note = ({ args }: PlannedCall) =>
    visitScalars(
      args,
      '',
      (value, name) => (typeof value === 'string' || isIdName(name)) && used.add(String(value)),
    )
  note(call)
  const needed: PlayedCall[] = []
  for (const other of earlier.toReversed()) {
    if (!other.gives.some((id) => used.has(String(id)))) continue
    needed.unshift(other)
    note(other)
  }
  return needed
}
