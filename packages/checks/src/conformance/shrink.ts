import type { Command } from './commands.ts'
import type { Situation } from './fingerprint.ts'

/** Flavours that give a plain value in one kind of field or another. */
const PLAIN = ['other', 'usual', 'quotes'] as const

/** Candidates whose last write uses plain delivery or plain values. */
function* plainer(commands: readonly Command[]): Generator<Command[]> {
  const last = commands.at(-1)
  if (last && 'manner' in last && last.manner && last.manner !== 'plain')
    yield commands.with(-1, { ...last, manner: 'plain' })
  // Skip rollbacks: their values come from the write before.
  const at = commands.findLastIndex((command) => command.do === 'write' && command.write.op !== 'undo')
  const command = commands[at]
  if (command?.do !== 'write') return
  const { write } = command
  for (const flavour of PLAIN) {
    if (write.op === 'rename') yield commands.with(at, { ...command, write: { ...write, flavour } })
    else if ('edits' in write && write.edits) {
      const edits = write.edits.map(({ field }) => ({ field, flavour }))
      yield commands.with(at, { ...command, write: { ...write, edits } })
    }
  }
}

/** Smaller candidates, each without some commands, a variant, or some of a write's fields. */
function* simpler(commands: readonly Command[], hasVariant: boolean): Generator<Command[]> {
  // Most faults need only the last few commands, and a record to work on.
  for (const count of [1, 2, 3]) {
    const create = commands
      .slice(0, -count)
      .findLast((command) => 'write' in command && command.write.op === 'create')
    if (create && commands.length > count + 1) yield [create, ...commands.slice(-count)]
  }
  if (hasVariant) yield* plainer(commands)
  for (
    let size = Math.ceil(commands.length / 2);
    size >= 1 && commands.length > 1;
    size = Math.floor(size / 2)
  ) {
    for (let at = 0; at + size <= commands.length; at += size) yield commands.toSpliced(at, size)
  }
  // Try adjacent pairs: a write and its rollback can only be removed together.
  for (let at = 1; at + 2 < commands.length; at++) yield commands.toSpliced(at, 2)
  for (const [at, command] of commands.entries()) {
    if (command.do !== 'write') continue
    const { write, manner = 'plain' } = command
    if (manner !== 'plain') yield commands.with(at, { do: 'write', write })
    if (write.op === 'create' && write.full)
      yield commands.with(at, { ...command, write: { ...write, full: false } })
    if (!('edits' in write) || !write.edits || write.edits.length < 2) continue
    for (const edit of write.edits)
      yield commands.with(at, { ...command, write: { ...write, edits: [edit] } })
  }
}

/**
 * Shrinks a failing sequence. Every candidate runs against the real adapter, so the runs are capped and whole commands
 * are removed first; fast-check's own shrinker would spend hundreds of runs on values.
 */
export async function shrink<T extends { commands: Command[]; violation: Situation }>(
  failure: T,
  stillFails: (commands: Command[], best: T) => Promise<T | undefined>,
  mostRuns: number,
): Promise<T> {
  let best = failure
  const tried = new Set([JSON.stringify(failure.commands)])
  for (let hasImproved = true; hasImproved; ) {
    hasImproved = false
    for (const candidate of simpler(best.commands, Boolean(best.violation.variants?.length))) {
      if (tried.size > mostRuns) return best
      const key = JSON.stringify(candidate)
      if (tried.has(key)) continue
      tried.add(key)
      const smaller = await stillFails(candidate, best)
      if (!smaller) continue
      best = smaller
      hasImproved = true
      break
    }
  }
  return best
}
