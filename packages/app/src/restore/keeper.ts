import { rmSync } from 'node:fs'
import { performance } from 'node:perf_hooks'
import { setTimeout as sleep } from 'node:timers/promises'
import { listSome, messageOf, unique } from '@nil-bench/base'
import { type Copy, readCopy } from './copy.ts'
import { changedObjects, type Dump, differences, rowChanges, type Store, withChanges } from './dump.ts'

/** How long a database is watched before the first call, for signs that somebody else is using it. */
const QUIET_MS = 1000
/** A dump that takes longer is not made between one call and the next, only in a longer pause. */
const QUICK_DUMP_MS = 20

/** Puts one database back after each episode, and leaves what others wrote to it. Calls must not overlap. */
export class Keeper {
  readonly #store: Store
  readonly #name: string
  readonly #copy: Copy | undefined
  #begun: Dump | undefined
  /** What to put back: the database as the episode began, with what others have changed since. */
  #wanted: Dump | undefined
  /** The database once the app had finished its calls so far. Any change from it is somebody else's. */
  #idle: Dump | undefined
  /** Tables that change by themselves, and that the witness ignores. */
  readonly #leftAlone = new Set<string>()
  #failure: Error | undefined
  #isDirty = false
  #dumpMs = 0

  constructor(store: Store, name: string, copy?: Copy) {
    this.#store = store
    this.#name = name
    this.#copy = copy
  }

  async #dump(): Promise<Dump> {
    const began = performance.now()
    const dump = await this.#store.dump()
    this.#dumpMs = Math.max(performance.now() - began, this.#dumpMs * 0.8)
    return dump
  }

  readonly #wholeOf = (name: string) => this.#store.wholeOf?.(name) ?? name

  /** What differs, by the witness's names. */
  #changes(earlier: Dump, later: Dump): string[] {
    return unique(differences(earlier, later).map(this.#wholeOf))
  }

  #want(dump: Dump): void {
    if (this.#wanted && differences(this.#wanted, dump).length === 0) return
    this.#copy?.save(dump)
    this.#wanted = dump
  }

  /** Stops if an earlier run was killed before it had put the database back. */
  async assertWasRestored(): Promise<void> {
    const saved = this.#copy?.read()
    if (!saved || !this.#copy) return
    const changed = differences(saved, await this.#store.dump())
    if (changed.length === 0) await this.#store.reorder?.(saved).catch(() => {})
    await this.#store.rest?.()
    if (changed.length === 0) return this.#copy.remove()
    throw new Error(
      `An earlier run ended before it had put ${this.#name} back, and ${listSome(changed)} changed. Restore it with \`${this.#copy.commandFor(this.#copy.path)}\`, or delete ${this.#copy.path} to keep it as it is.`,
    )
  }

  obstacle(): Promise<string | undefined> {
    const check = async () => (await this.#store.obstacle()) ?? void (await this.#store.dump())
    return check().catch(
      async (error) => `it cannot be copied (${messageOf(error)}). Let the witness read all of it`,
    )
  }

  /** The tables that change while the app is left alone. */
  async changesByItself(): Promise<string[]> {
    const before = await this.#store.dump()
    await sleep(QUIET_MS)
    return this.#changes(before, await this.#store.dump())
  }

  leaveAlone(tables: string[]): void {
    for (const table of tables) this.#leftAlone.add(table)
  }

  /** Takes the database as it is now for the state to put back, and saves a copy of it. */
  async begin(): Promise<void> {
    if (this.#failure) throw this.#failure
    this.#begun = await this.#dump()
    this.#want(this.#begun)
    this.#idle = this.#begun
  }

  async changesSinceBegin(): Promise<string[]> {
    return this.#begun ? this.#changes(this.#begun, await this.#store.dump()) : []
  }

  /** How long to wait after a call before `markIdle`, so that large dumps do not slow every call. */
  pauseMs(): number {
    return this.#dumpMs > QUICK_DUMP_MS ? this.#dumpMs : 0
  }

  async markIdle(): Promise<void> {
    this.#idle ??= await this.#dump()
  }

  /** What somebody else has changed since the app went idle. It is kept from now on. */
  async changesByOthers(): Promise<string[]> {
    if (!this.#idle || !this.#wanted) return []
    const [idle, now] = [this.#idle, await this.#dump()]
    const changed = this.#changes(idle, now)
    if (changed.length === 0) return []
    if (changedObjects(idle, now).length > 0)
      throw this.#givenUp('somebody else changed its schema during the run')
    this.#want(withChanges(this.#wanted, idle, now))
    this.#idle = now
    return changed
  }

  /** Comes before anything that may write. */
  async beforeWrite(): Promise<string[]> {
    const changed = await this.changesByOthers()
    this.#idle = undefined
    this.#isDirty = true
    return changed
  }

  #givenUp(why: string): Error {
    const aside = this.#wanted && this.#copy?.setAside(this.#wanted)
    this.#copy?.remove()
    this.#wanted = undefined
    const advice = aside
      ? ` Its earlier rows and definitions are in ${aside.path}. Once its schema is as it was, run \`${aside.command}\`.`
      : ''
    this.#failure = new Error(`${this.#name} could not be put back exactly: ${why}.${advice}`)
    return this.#failure
  }

  /** Undoes the app's writes. If that throws for a lock, it can be tried again. */
  async undo(): Promise<void> {
    if (this.#failure) throw this.#failure
    await this.changesByOthers()
    if (this.#wanted && this.#isDirty) {
      const latest = this.#idle ?? (await this.#dump())
      const isLeftAlone = (name: string) => this.#leftAlone.has(this.#wholeOf(name))
      const keeping = <T>(earlier: ReadonlyMap<string, T>, now: ReadonlyMap<string, T>) =>
        new Map([...earlier, ...[...now].filter(([name]) => isLeftAlone(name))])
      const wanted = {
        ...this.#wanted,
        tables: keeping(this.#wanted.tables, latest.tables),
        sequences: keeping(this.#wanted.sequences, latest.sequences),
      }
      if (differences(wanted, latest).length > 0) {
        this.#copy?.noteUndone(rowChanges(wanted, latest))
        const now = (await this.#store.putBack(wanted, latest)) ? wanted : await this.#dump()
        const left = differences(wanted, now).filter((name) => !isLeftAlone(name))
        const lost = rowChanges(wanted, now).some(
          ({ table, removed }) => removed.length > 0 && left.includes(table),
        )
        if (changedObjects(wanted, now).length > 0)
          throw this.#givenUp(`a tool changed the definition of ${listSome(left)}`)
        if (lost)
          throw this.#givenUp(`somebody else changed rows of ${listSome(left)} that the app had changed too`)
      }
    }
    this.#idle = undefined
    this.#isDirty = false
    await this.#store.rest?.()
  }

  /** Keeps what would let the user get back a row that was taken for the wrong writer's, and says where it is. */
  keepEvidence(): string {
    const [undone, aside] = [this.#copy?.keepUndone(), this.#begun && this.#copy?.setAside(this.#begun)]
    return [
      aside
        ? ` If a tool wrote late, raise settleMs; the earlier state is restored by \`${aside.command}\`.`
        : '',
      undone
        ? ` Rows written during a call count as the app's, and those removed so far are listed in ${undone}`
        : '',
    ].join('')
  }

  /** Ends the app's use of the database. The copy stays if the database is not as it should be. */
  async finish(): Promise<void> {
    try {
      await this.undo()
      // Somebody may hold a lock, or the role may not truncate. Every row is there, so only their order stays changed.
      if (this.#wanted) await this.#store.reorder?.(this.#wanted).catch(() => {})
      if (this.#wanted) this.#copy?.remove()
    } finally {
      this.#wanted = undefined
      await this.#store.close()
    }
  }

  /** Puts back a saved copy. What it replaces is saved first, and the result says where. */
  async restore(path: string): Promise<string> {
    try {
      const { dump: wanted } = readCopy(path)
      const now = await this.#store.dump()
      const aside = differences(wanted, now).length > 0 ? this.#copy?.setAside(now) : undefined
      await this.#store.putBack(wanted, now)
      const left = differences(wanted, await this.#store.dump())
      if (left.length > 0)
        throw new Error(
          `${listSome(left)} in ${this.#name} could not be restored. Migrate it to the schema in ${path}, and run this again.`,
        )
      await this.#store.reorder?.(wanted).catch(() => {})
      rmSync(path)
      this.#copy?.remove()
      const undoing = aside
        ? ` What it held a moment ago is kept in ${aside.path}, which you may delete.`
        : ''
      return `Restored ${this.#name}.${undoing}`
    } finally {
      await this.#store.close()
    }
  }
}
