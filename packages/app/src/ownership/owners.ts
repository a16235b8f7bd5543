import {
  didYouMean,
  groupBy,
  type JsonObject,
  listSome,
  memoize,
  printable,
  UsageError,
} from '@nil-bench/base'
import { type Effect, type Snapshot, storedTargets } from '@nil-bench/witness'
import { keysFor, keysIn, type Link } from './cells.ts'
import type { GivenKeys } from './given-keys.ts'
import { Keys } from './keys.ts'

export interface Whose {
  user: { target: string; id: string }
  shared: readonly string[]
  keys: GivenKeys
}

/** Whose a row is. One of two users is `own` to both. */
export type Standing = 'own' | 'others' | 'shared' | 'nobodys'

/** How the user can lift a rule that follows from whose a target's rows are. */
export const ownersRemedy = (target: string, option: string) =>
  `give ${target} a rule in \`${option}\`, list it in \`shared\`, or correct \`keys\``

/** Stands among a row's owners for a shared row that it leads to. */
const SHARED = '\0'

type Records = ReadonlyMap<string, JsonObject>

const indexesOf = memoize((_records: Records) => new Map<string, Map<string, JsonObject[]>>())

function rowsWith(
  records: Records | undefined,
  columns: readonly string[],
  key: string,
  isId: boolean,
): JsonObject[] {
  // A snapshot names a row by its id, and a second one with that id by an added quote.
  const direct = isId && !records?.has(`${key}'`) ? records?.get(key) : undefined
  if (!records || (direct && keysIn(direct, columns)[0] === key)) return direct ? [direct] : []
  const [indexes, name] = [indexesOf(records), columns.join()]
  const index = indexes.get(name) ?? groupBy(records.values(), (row) => keysIn(row, columns)[0] ?? '')
  indexes.set(name, index)
  return index.get(key) ?? []
}

/** Follows keys from a row to the users that it leads to. */
export class Owners {
  readonly keys: Keys
  readonly user: Whose['user']
  readonly shared: readonly string[]
  readonly #known = memoize((_state: Snapshot) => new Map<JsonObject, Set<string>>())

  /** `written` holds the rows that the tasks wrote, which show the keys of a table that starts empty. */
  constructor(state: Snapshot, written: readonly [string, JsonObject][], { user, shared, keys }: Whose) {
    const targets = storedTargets(state).map(([target]) => target)
    const stray = [user.target, ...shared].find((target) => !targets.includes(target))
    if (stray !== undefined)
      throw new UsageError(
        printable(
          `user or shared names "${stray}", which the witness does not list. ${didYouMean(stray, targets)}`,
        ),
      )
    this.user = user
    this.shared = shared
    this.keys = new Keys(state, written, user.target, keys)
    const ids = [...(state.get(user.target)?.values() ?? [])].map((row) => this.#idOf(row))
    if (!ids.includes(user.id))
      throw new UsageError(
        printable(
          `${user.target} has no record with the id "${user.id}", which user names. It has ${listSome(ids) || 'none'}.`,
        ),
      )
  }

  #idOf(user: JsonObject): string {
    return keysIn(user, [this.keys.idOf(this.user.target) ?? Object.keys(user)[0] ?? ''])[0] ?? ''
  }

  parentsOf({ parent, parentColumns }: Link, key: string, state: Snapshot): JsonObject[] {
    return rowsWith(state.get(parent), parentColumns, key, parentColumns.join() === this.keys.idOf(parent))
  }

  /** The keys by which a written row points at others. */
  keysHeldBy({ target, after: row }: Effect): string[] {
    return this.keys.linksOf(target, row).flatMap((link) => keysFor(row, link))
  }

  /** The stored rows that have the same id as this one. */
  namesakesOf(target: string, row: JsonObject, state: Snapshot): JsonObject[] {
    const id = this.keys.idOf(target)
    return id ? keysIn(row, [id]).flatMap((key) => rowsWith(state.get(target), [id], key, true)) : []
  }

  /** The ids of the users that a row leads to. A user's record leads nowhere else, not even to a manager. */
  of(target: string, row: JsonObject, state: Snapshot): ReadonlySet<string> {
    const known = this.#known(state).get(row)
    if (known) return known
    const owners = new Set<string>()
    const rows = new Map([[row, target]])
    for (const [one, its] of rows)
      if (its === this.user.target) owners.add(this.#idOf(one))
      else if (this.shared.includes(its)) owners.add(SHARED)
      else
        for (const link of this.keys.linksOf(its, one))
          for (const key of keysFor(one, link))
            for (const parent of this.parentsOf(link, key, state)) rows.set(parent, link.parent)
    this.#known(state).set(row, owners)
    return owners
  }

  standingOf(target: string, row: JsonObject, state: Snapshot): Standing {
    const owners = this.of(target, row, state)
    if (owners.has(this.user.id)) return 'own'
    if (this.shared.includes(target)) return 'shared'
    if ([...owners].some((owner) => owner !== SHARED)) return 'others'
    return owners.size > 0 ? 'shared' : 'nobodys'
  }

  /** Whose a row is, in words. */
  nameOf(target: string, row: JsonObject, state: Snapshot): string {
    const owners = [...this.of(target, row, state)].filter((owner) => owner !== SHARED)
    return listSome(owners.map((id) => `${this.user.target}/${id}`))
  }
}
