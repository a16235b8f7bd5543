import { getOrCreate } from '@nil-bench/base'
import { type Effect, type Snapshot, storedTargets } from '@nil-bench/witness'
import type { RunningApp } from './running-app.ts'

/** What running an app has shown about it so far. */
export class Seen {
  /** By tool, why its approval policy does not do what it seems to. */
  readonly hazards = new Map<string, string>()
  /** Every target that the witness has listed. */
  readonly targets = new Set<string>()
  /** By target, the fields of the rows that were stored at the start or written since. */
  readonly fields = new Map<string, Set<string>>()
  /** What the witness cannot see. */
  blindSpots: readonly string[] = []
  /** Whether a call has changed anything but a server's temporary files. */
  hasWritten = false
  /** Whether the witness is made only of nil-bench's own readers. */
  hasOwnWitness = false
  hasRemoteTools = false
  /** What an episode costs: calls to a server or a database, and perhaps its start too. */
  pace: 'in-process' | 'server' | 'restarting' = 'in-process'
  /** What the witness last read. */
  latestState: Snapshot = new Map()

  noteStart({ servers, witness }: RunningApp): void {
    this.hasRemoteTools ||= servers.length > 0
    this.hasOwnWitness = !witness.name.split('+').some((name) => ['function', 'url'].includes(name))
    this.blindSpots = witness.blindSpots
  }

  noteState(state: Snapshot): void {
    this.latestState = state
    for (const [target] of storedTargets(state)) this.targets.add(target)
  }

  noteFields({ target, after }: Pick<Effect, 'target' | 'after'>): void {
    const fields = getOrCreate(this.fields, target, () => new Set<string>())
    for (const field of Object.keys(after ?? {})) fields.add(field)
  }

  noteSlowCalls(): void {
    if (this.pace === 'in-process') this.pace = 'server'
  }
}
