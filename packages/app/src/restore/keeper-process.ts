import { setTimeout as sleep } from 'node:timers/promises'
import { type Bench, Copy, copyPath, nameOf, type Place } from './copy.ts'
import type { Store } from './dump.ts'
import { Keeper } from './keeper.ts'
import { takeLock } from './lock.ts'
import { MongoStore } from './mongodb-store.ts'
import { MysqlStore } from './mysql-store.ts'
import { connectTo, PostgresStore } from './postgres-store.ts'
import { SqliteFileStore } from './sqlite-store.ts'

/** How long an interrupted run's last call may take to end. */
const LAST_CALL_MS = 2000

function storeAt(place: Place): Store {
  if ('path' in place) return new SqliteFileStore(place.path)
  if (place.kind === 'postgres') return new PostgresStore(() => connectTo(place.url), place.schemas)
  return place.kind === 'mysql' ? new MysqlStore(place.url) : new MongoStore(place.url)
}

/** What an app's host asks of a keeper, in this process or another. */
export type KeeperMethod = Exclude<keyof Keeper, 'restore'>

/**
 * A keeper in a process of its own. That is the only safe place to open the user's SQLite file, and it outlives an
 * interrupted run for long enough to put the database back.
 */
export class KeeperProcess {
  #opened: { keeper: Keeper; copy: Copy; folder: string; run: number[] } | undefined
  #unlock: (() => void) | undefined
  #queue: Promise<unknown> = Promise.resolve()
  #isCallRunning = false
  #isInterrupted = false

  get #own() {
    if (!this.#opened) throw new Error('The keeper has no database.')
    return this.#opened
  }

  #inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    const done = this.#queue.then(work)
    this.#queue = done.catch(() => {})
    return done
  }

  /** `run` holds the ids of the processes that may ask for a restore as they exit. */
  open(place: Place, folder: string, bench: Bench, run: number[]): void {
    const copy = new Copy(folder, place, bench)
    this.#opened = { keeper: new Keeper(storeAt(place), nameOf(place), copy), copy, folder, run }
  }

  async lock(): Promise<void> {
    const { copy, run } = this.#own
    if (this.#isInterrupted) throw new Error('The run was interrupted.')
    this.#unlock ??= await takeLock(`${copy.path}.lock`, run)
  }

  /** An interrupted run exits once the lock has gone, so that waits for the restore. */
  unlock(): void {
    if (this.#isInterrupted) return
    this.#unlock?.()
    this.#unlock = undefined
  }

  restore(name: string): Promise<string> {
    return this.#own.keeper.restore(copyPath(this.#own.folder, name))
  }

  ask(method: KeeperMethod, args: unknown[]): Promise<unknown> {
    if (method !== 'changesByOthers') this.#isCallRunning = method === 'beforeWrite' && !this.#isInterrupted
    return this.#inTurn(() => {
      if (this.#isInterrupted) throw new Error('The run was interrupted.')
      return Reflect.apply(this.#own.keeper[method], this.#own.keeper, args)
    })
  }

  /** Lets no more calls start, and puts the database back once the last has ended. */
  async interrupt(): Promise<void> {
    if (this.#isInterrupted) return
    this.#isInterrupted = true
    const deadline = Date.now() + LAST_CALL_MS
    while (this.#isCallRunning && process.connected && Date.now() < deadline) await sleep(10)
    // For a statement that is on its way to the server.
    await sleep(100)
    await this.#inTurn(() => this.#opened?.keeper.finish()).catch(() => {})
    this.#unlock?.()
    process.exit()
  }

  /** The run was killed, or is over. A copy that is still there stops the next run. */
  async abandon(): Promise<void> {
    // After Ctrl-C, the run's end may be noticed before the signal.
    await sleep(this.#unlock ? 300 : 0)
    if (this.#isInterrupted) return
    this.unlock()
    process.exit()
  }
}
