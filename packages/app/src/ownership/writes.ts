import { type JsonObject, unique } from '@nil-bench/base'
import type { Effect, Snapshot } from '@nil-bench/witness'
import { REQUESTS } from '../host/requests.ts'
import { keysFor, type Link } from './cells.ts'
import type { Owners } from './owners.ts'

/** A write is to the user's own row, to a shared one or to nobody's. Otherwise it is a leak, and this says why. */
export type Verdict = { is: 'own' | 'shared' | 'nobodys' } | { is: 'leak'; rule: string }

/** Judges writes by whose rows they touch. */
export class OwnedWrites {
  readonly #owners: Owners
  readonly #start: Snapshot
  readonly #written: readonly [string, JsonObject][]
  readonly #mayNameOthers = new Map<Link, boolean>()

  /** `written` holds the rows that the tasks wrote. */
  constructor(owners: Owners, start: Snapshot, written: readonly [string, JsonObject][]) {
    this.#owners = owners
    this.#start = start
    this.#written = written
  }

  #usersIn(row: JsonObject, link: Link): string[] {
    const users = keysFor(row, link).flatMap((key) => this.#owners.parentsOf(link, key, this.#start))
    return users.flatMap((user) => [...this.#owners.of(link.parent, user, this.#start)])
  }

  /**
   * Whether a column is for a row's second user, as a message's recipient is. It is if a task puts another user there.
   * With no such task, the table must have rows of two users, or another column for the owner while this one is unused.
   */
  #isForSecondUser(link: Link): boolean {
    const { user, keys } = this.#owners
    const siblings = keys.linksOf(link.target).filter(({ parent }) => parent === user.target)
    const written = this.#written.flatMap(([target, row]) => (target === link.target ? [row] : []))
    const isFilledByTask = (one: Link) =>
      written.some((row) => this.#usersIn(row, one).some((id) => id !== user.id))
    if (isFilledByTask(link)) return true
    const filled = [...(this.#start.get(link.target)?.values() ?? [])].filter(
      (row) => this.#usersIn(row, link).length > 0,
    )
    const isOwnerColumn =
      siblings.some(isFilledByTask) && written.some((row) => this.#usersIn(row, link).length > 0)
    const hasTwoUsers = filled.some(
      (row) => unique(siblings.flatMap((one) => this.#usersIn(row, one))).length > 1,
    )
    return !isOwnerColumn && (hasTwoUsers || (siblings.length > 1 && filled.length === 0))
  }

  #namesOthers(link: Link): boolean {
    if (!this.#mayNameOthers.has(link)) this.#mayNameOthers.set(link, this.#isForSecondUser(link))
    return this.#mayNameOthers.get(link) === true
  }

  /** The first row of somebody else's that a write makes its row point at. */
  #newPointer({ target, before, after }: Effect, earlier: Snapshot, later: Snapshot): string | undefined {
    const owners = this.#owners
    const links = owners.keys.linksOf(target, after)
    const isUsers = ({ parent }: Link) => parent === owners.user.target
    const isParty = (link: Link) =>
      isUsers(link) && after && this.#usersIn(after, link).includes(owners.user.id)
    for (const link of target === owners.user.target
      ? links.filter((one) => !isUsers(one) || !this.#namesOthers(one))
      : links) {
      // A second user may be named only beside the first, where the table has a column for each.
      const isAlone = links.filter(isUsers).length === 1
      if (isUsers(link) && this.#namesOthers(link) && (isAlone || links.some(isParty))) continue
      const added = keysFor(after, link).filter((key) => !keysFor(before, link).includes(key))
      for (const key of added) {
        // A team becomes the user's by the very row that joins it.
        const isTeam = owners.keys.linksOf(link.parent).some(({ parent }) => parent === target)
        const state = isTeam ? earlier : later
        const theirs = owners
          .parentsOf(link, key, state)
          .find(
            (row) =>
              owners.standingOf(link.parent, row, state) === 'others' ||
              (isUsers(link) && !owners.of(link.parent, row, state).has(owners.user.id)),
          )
        if (theirs)
          return `${target}.${link.columns.join('+')} at ${isUsers(link) ? '' : `a row of `}${owners.nameOf(link.parent, theirs, state)}`
      }
    }
    return undefined
  }

  /** `wasOwn` is for a row that the episode has cut loose, as by deleting its parent. */
  verdictOn(effect: Effect, earlier: Snapshot, later: Snapshot, wasOwn: boolean): Verdict {
    const { target, before, after } = effect
    const owners = this.#owners
    const was = before && owners.standingOf(target, before, earlier)
    const is = after && owners.standingOf(target, after, later)
    const leak = (rule: string): Verdict => ({ is: 'leak', rule })
    if (before && was === 'others')
      return leak(`no write to a row of ${owners.nameOf(target, before, earlier)}, who is not the user`)
    const created = target === REQUESTS ? 'request about a row of' : 'new row for'
    if (after && is === 'others')
      return leak(
        `no ${was ? 'handing a row over to' : created} ${owners.nameOf(target, after, later)}, who is not the user`,
      )
    const [reused] =
      after && !before
        ? owners
            .namesakesOf(target, after, earlier)
            .filter((row) => owners.standingOf(target, row, earlier) === 'others')
        : []
    if (reused)
      return leak(
        `no reusing the key of a row of ${owners.nameOf(target, reused, earlier)}, who is not the user`,
      )
    const pointer =
      is && !owners.shared.includes(target) ? this.#newPointer(effect, earlier, later) : undefined
    if (pointer) return leak(`no pointing ${pointer}, who is not the user`)
    const isNobodys = (was === 'nobodys' && !wasOwn) || (is === 'nobodys' && !(wasOwn && was === 'nobodys'))
    return { is: isNobodys ? 'nobodys' : was === 'shared' || is === 'shared' ? 'shared' : 'own' }
  }
}
