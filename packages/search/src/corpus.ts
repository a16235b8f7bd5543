import { type Json, sameJson } from '@nil-bench/base'
import { type Call, isAccepted, type Step, type Tool } from './input.ts'
import { rootSlot, type Slot } from './values/slot.ts'

/** An input that showed something new, with what was seen of it. */
export interface Entry {
  steps: Step[][]
  /** The step that was new. */
  last: Step
  /** Whether it took a new path or reached a new state. Otherwise only its arguments are new. */
  isLead: boolean
  /** The call that it was mutated from. */
  origin?: Call | undefined
}

/** What the search knows of one tool. */
export interface KnownTool extends Tool {
  root: Slot
  /** A task's call of it, or else the first that it accepted. Shrinking moves arguments towards it. */
  plain?: Call | undefined
  /** Whether it has called arguments invalid, so that others that break its schema are not worth a call. */
  checksSchema?: boolean
  /** Whether it gets a smaller share, as it is presumed to only read and reads are not judged. */
  isLesser: boolean
  entries: Entry[]
  /** By argument, values with which it has written. */
  values: Map<string, Json[]>
  /** What it has written to. */
  targets: Set<string>
}

/** Beyond this many, a tool's new entries are not kept, so that a long search needs no more memory. */
const MOST_PER_TOOL = 300
const MOST_VALUES = 16

export class Corpus {
  readonly tools = new Map<string, KnownTool>()
  readonly #hasWritten = new Set<string>()
  readonly #isOfTask = new Set<string>()

  readonly #judgesReads: boolean

  constructor(judgesReads = false) {
    this.#judgesReads = judgesReads
  }

  get entries(): Entry[] {
    return [...this.tools.values()].flatMap(({ entries }) => entries)
  }

  addTool(tool: Tool): KnownTool {
    const known = {
      ...tool,
      root: rootSlot(tool.name, tool.inputSchema),
      isLesser: tool.effect === 'read' && !this.#judgesReads,
      entries: [],
      values: new Map(),
      targets: new Set<string>(),
    }
    this.tools.set(tool.name, known)
    return known
  }

  /** Returns whether it was kept. */
  add(entry: Entry): boolean {
    const tool = this.tools.get(entry.last.tool)
    if (!tool || tool.entries.length >= MOST_PER_TOOL) return false
    tool.checksSchema ||= entry.last.reply.status === 'invalid'
    const writes = tool.effect === 'read' || entry.last.effects.length > 0
    if (isAccepted(entry.last) && (writes ? !this.#hasWritten.has(tool.name) : !tool.plain)) {
      if (!this.#isOfTask.has(tool.name)) tool.plain = entry.last
      if (writes) this.#hasWritten.add(tool.name)
    }
    tool.entries.push(entry)
    return true
  }

  noteWrite({ tool, args, effects }: Step): void {
    const { values, targets } = this.tools.get(tool) ?? {}
    for (const { target } of effects) targets?.add(target)
    for (const [name, value] of Object.entries(args)) {
      const known = values?.get(name) ?? []
      if (known.length < MOST_VALUES && !known.some((one) => sameJson(one, value)))
        values?.set(name, [...known, value])
    }
  }

  noteTaskCall(call: Call): void {
    const tool = this.tools.get(call.tool)
    if (tool && !this.#isOfTask.has(call.tool)) tool.plain = call
    this.#isOfTask.add(call.tool)
  }

  /** The last steps of a tool's entries that were accepted, or else of those that were refused. */
  callsOf(tool: string, wereAccepted: boolean): Step[] {
    const steps = this.tools.get(tool)?.entries.map(({ last }) => last) ?? []
    return steps.filter((step) => isAccepted(step) === wereAccepted && step.reply.status !== 'invalid')
  }
}
