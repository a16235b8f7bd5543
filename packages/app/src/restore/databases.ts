import { writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { compareText, listSome, UsageError } from '@nil-bench/base'
import { settle } from '@nil-bench/episode'
import type { Database } from '@nil-bench/witness'
import { uncontained } from '../containment/containment.ts'
import { CallWork, LONGEST_TIMER_MS } from './call-work.ts'
import { type Bench, idOf } from './copy.ts'
import { type KeptDatabase, keptAt, keptInMemory, locate, rollBack } from './kept-database.ts'
import { copiesFolder } from './lock.ts'

/** For `nil-bench restore`: the name of a copy to put back with the app's own password, in place of a run. */
export const RESTORE_VARIABLE = 'NILBENCH_RESTORE'
/** The file for the result of that. */
export const RESULT_VARIABLE = 'NILBENCH_RESTORE_RESULT'

const POLL_MS = 5
/** An app whose timer always sets another would slow every episode. */
const MOST_FRUITLESS_WAITS = 3

/** What the databases need to know of the app that is running. */
export interface DatabaseUser {
  cache: string
  bench: Bench
  settleMs: number
  isInFolder(path: string): boolean
  isAwaitingReply(): boolean
  /** The targets that the witness reads in another state than it last did. */
  changedTargets(): Promise<string[]>
  /** Every target that the witness lists. */
  targets: ReadonlySet<string>
}

/** The databases that keep their state from one `open()` to the next, and that are put back after each episode. */
export class Databases {
  readonly #user: DatabaseUser
  #kept: KeptDatabase[] = []
  #isLocked = false
  #work: CallWork | undefined
  /** Counts calls' starts and ends, so that a wait for the app to go idle can tell that it is out of date. */
  #turn = 0
  #running = 0
  /** What a late write may wait for. A connection that never answers must not end the waits for timers. */
  readonly #waits = [() => this.#work?.isPending(), () => this.#work && this.#user.isAwaitingReply()].map(
    (isPending) => ({ isPending, fruitless: 0 }),
  )
  /** Set once somebody else has been seen to write. No call is made after that. */
  #stop: UsageError | undefined

  constructor(user: DatabaseUser) {
    this.#user = user
  }

  get any(): boolean {
    return this.#kept.length > 0
  }

  /** Whether any is outside this process. */
  get areShared(): boolean {
    return this.#kept.some(({ process }) => process)
  }

  /** Takes on the databases of the first `open()`, except those in the episode's own folder. */
  async adopt(databases: readonly Database[]): Promise<void> {
    const { cache, bench, isInFolder } = this.#user
    for (const place of await locate(databases)) {
      if ('handle' in place) this.#kept.push(keptInMemory(place))
      else if ('url' in place || !isInFolder(place.path))
        if (!this.#kept.some(({ key }) => key === idOf(place)))
          this.#kept.push(await keptAt(place, copiesFolder(cache), bench))
    }
    // Locks are taken in one order everywhere, so that two runs cannot wait for each other.
    this.#kept.sort((a, b) => compareText(a.name, b.name))
    const { [RESTORE_VARIABLE]: copy, [RESULT_VARIABLE]: result } = process.env
    if (!copy || !result) return this.lock()
    const named = this.#kept.find(({ key }) => typeof key === 'string' && copy.startsWith(key))?.process
    await named?.call('lock')
    const told = await named?.restore(copy).catch((error: Error) => error.message)
    if (told) writeFileSync(result, told)
    throw new UsageError('This run only restores a database.')
  }

  /** Keeps those that the second `open()` gave again, and stops unless each can be put back and is otherwise unused. */
  async confirm(databases: readonly Database[], hasReset: boolean): Promise<void> {
    const places = await locate(databases)
    const keys: unknown[] = places.map((place) => ('handle' in place ? place.handle : idOf(place)))
    for (const database of [...this.#kept]) {
      const isKept = keys.includes(database.key) && (database.process || !hasReset)
      const obstacle = isKept ? await database.ask('obstacle') : undefined
      if (obstacle && !hasReset)
        throw new UsageError(
          `No tool was called, because nil-bench could not put ${database.name} back afterwards: ${obstacle}. Or, for a database that you would not miss, return a reset() from open().`,
        )
      if (!isKept || obstacle) await this.#drop(database)
      else if (database.isShared) await this.#judge(database, await database.ask('changesByItself'))
    }
    if (this.any) this.#work = new CallWork()
  }

  async #drop(database: KeptDatabase): Promise<void> {
    this.#kept = this.#kept.filter((other) => other !== database)
    await database.process?.call('unlock').finally(database.process.stop)
  }

  async lock(): Promise<void> {
    if (this.#stop) throw this.#stop
    if (this.#isLocked) return
    for (const { process, ask } of this.#kept) {
      await process?.call('lock')
      await ask('assertWasRestored')
    }
    this.#isLocked = true
  }

  /** The witness puts the alias of an attached SQLite database before the names of its tables. */
  #isWatched(table: string): boolean {
    return [...this.#user.targets].some((target) => `.${target}`.endsWith(`.${table}`))
  }

  /** Stops for a change that no call made, unless it is only in what the witness ignores. */
  async #judge(database: KeptDatabase, changed: readonly string[]): Promise<void> {
    const seen = await this.#user.changedTargets()
    if (seen.length > 0) await this.#stopFor(seen, database.name)
    await database.ask(
      'leaveAlone',
      changed.filter((name) => !this.#isWatched(name)),
    )
  }

  async #stopFor(tables: readonly string[], name: string): Promise<never> {
    const evidence = await Promise.all(this.#kept.map(({ ask }) => ask('keepEvidence')))
    this.#stop ??= new UsageError(
      `${listSome(tables)} in ${name} changed while no call was running, so somebody else is using the database. nil-bench has stopped, and left their rows. Stop that program, or give the app a database of its own.${evidence.join('')}`,
    )
    throw this.#stop
  }

  async #askEach(method: 'changesByOthers' | 'beforeWrite'): Promise<void> {
    if (this.#stop) throw this.#stop
    for (const database of this.#kept) {
      const changed = await database.ask(method)
      if (changed.length > 0) await this.#judge(database, changed)
    }
  }

  async begin(): Promise<void> {
    for (const { ask } of this.#kept) await ask('begin')
  }

  assertUnused(): Promise<void> {
    return this.#askEach('changesByOthers')
  }

  /** Runs something that writes as the app. `isOpaque` says that it may go on writing unseen, as a server may. */
  async writing<T>(work: () => Promise<T>, isOpaque: boolean): Promise<T> {
    this.#turn++
    this.#running++
    try {
      await this.#askEach('beforeWrite')
      if (this.#work && this.#running === 1) this.#work.isOpaque = false
      return await work()
    } finally {
      if (--this.#running === 0) void uncontained(() => this.#markIdle(isOpaque)).catch(() => {})
    }
  }

  async #markIdle(isOpaque: boolean): Promise<void> {
    const turn = ++this.#turn
    const wait = async (ms: number) => ms > 0 && sleep(ms, undefined, { ref: false })
    const shared = this.#kept.filter(({ isShared }) => isShared)
    const pauses = await Promise.all(shared.map(({ ask }) => ask('pauseMs')))
    while (turn === this.#turn && this.#waits.some(({ isPending }) => isPending())) await wait(POLL_MS)
    // Longer than settleMs, as the episode would otherwise wait for this timer.
    const grace = this.#user.settleMs + 1
    if (isOpaque || this.#work?.isOpaque || pauses.some(Boolean)) await wait(Math.max(grace, ...pauses))
    if (turn === this.#turn) await Promise.all(shared.map(({ ask }) => ask('markIdle')))
  }

  /** Puts each database back, once the app's last statements and timers have ended. The next episode sees what is left. */
  async undo(databases: readonly Database[]): Promise<void> {
    const waits = this.#waits.filter(({ fruitless }) => fruitless < MOST_FRUITLESS_WAITS)
    const pending = () => waits.filter(({ isPending }) => isPending())
    if (pending().length > 0) await settle(LONGEST_TIMER_MS, () => pending().length > 0)
    for (const wait of pending()) wait.fruitless++
    this.#turn++
    if (this.any) await Promise.all(databases.map(rollBack))
    for (const { ask } of this.#kept) await ask('undo')
  }

  /** Stops if a database is not as the last episode left it. */
  async assertAsLeft(): Promise<void> {
    for (const { ask, name } of this.#kept) {
      const changed = (await ask('changesSinceBegin')).filter((table) => this.#isWatched(table))
      if (changed.length > 0) await this.#stopFor(changed, name)
    }
  }

  /** Lets other bench files and runs have the databases. */
  async release(): Promise<void> {
    this.#turn++
    this.#isLocked = false
    const ends = await Promise.allSettled(
      this.#kept.map(({ ask, process }) => ask('finish').finally(() => process?.call('unlock'))),
    )
    for (const end of ends) if (end.status === 'rejected') throw end.reason
  }

  async close(): Promise<void> {
    this.#work?.stop()
    await this.release().finally(() => {
      for (const { process } of this.#kept.splice(0)) process?.stop()
    })
  }
}
