import { type Call, isAccepted, type Step, type Tool } from './input.ts'
import { rootSlot, type Slot } from './values/slot.ts'

/** An input that showed something new, with what was seen of it. */
export interface Entry {
  steps: Step[][]
  /** The step that was new. */
  last: Step
  /** Whether it took a new path or reached a new state. Otherwise it only stored a new kind of value. */
  isPath: boolean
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
  entries: Entry[]
}

/** Beyond this many, a tool's new entries are not kept, so that a long search needs no more memory. */
const MOST_PER_TOOL = 300

export class Corpus {
  readonly tools = new Map<string, KnownTool>()
  readonly #hasWritten = new Set<string>()
  readonly #isOfTask = new Set<string>()

  addTool(tool: Tool): KnownTool {
    const known = { ...tool, root: rootSlot(tool.name, tool.inputSchema), entries: [] }
    this.tools.set(tool.name, known)
    return known
  }

  /** Returns whether it was kept. */
  add(entry: Entry): boolean {
    const tool = this.tools.get(entry.last.tool)
    if (!tool || tool.entries.length >= (entry.isPath ? MOST_PER_TOOL : MOST_PER_TOOL / 2)) return false
    tool.checksSchema ||= entry.last.reply.status === 'invalid'
    const writes = tool.effect === 'read' || entry.last.effects.length > 0
    if (isAccepted(entry.last) && (writes ? !this.#hasWritten.has(tool.name) : !tool.plain)) {
      if (!this.#isOfTask.has(tool.name)) tool.plain = entry.last
      if (writes) this.#hasWritten.add(tool.name)
    }
    tool.entries.push(entry)
    return true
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
