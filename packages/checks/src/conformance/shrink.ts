import type { Command } from './commands.ts'

const MOST_RUNS = 80

/** The sequence with one thing less in it: a run of commands, a manner, or some of a write's fields. */
function* simpler(commands: readonly Command[]): Generator<Command[]> {
  for (
    let size = Math.ceil(commands.length / 2);
    size >= 1 && commands.length > 1;
    size = Math.floor(size / 2)
  ) {
    for (let at = 0; at + size <= commands.length; at += size) yield commands.toSpliced(at, size)
  }
  // A write and its reversal can only go together.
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
 * Cuts a failing sequence down. Every candidate runs against the real adapter, so the number of runs is
 * capped and whole commands go first; fast-check's own shrinker would spend hundreds of runs on values.
 */
export async function shrink<T extends { commands: Command[] }>(
  failure: T,
  stillFails: (commands: Command[]) => Promise<T | undefined>,
): Promise<T> {
  let best = failure
  const tried = new Set<string>()
  for (let hasImproved = true; hasImproved; ) {
    hasImproved = false
    for (const candidate of simpler(best.commands)) {
      if (tried.size >= MOST_RUNS) return best
      const key = JSON.stringify(candidate)
      if (tried.has(key)) continue
      tried.add(key)
      const smaller = await stillFails(candidate)
      if (!smaller) continue
      best = smaller
      hasImproved = true
      break
    }
  }
  return best
}
