import {
  didYouMean,
  groupBy,
  type JsonObject,
  listSome,
  memoize,
  printable,
  UsageError,
  unique,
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

function rowsWith(records: Records | undefined, columns: readonly string[], key: string): JsonObject[] {
  // A snapshot names a row by its id, and a second one with that id by an added quote.
  const direct = columns.length === 1 && !records?.has(`${key}'`) ? records?.get(key) : undefined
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
  readonly #shared: readonly string[]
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
    this.#shared = shared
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

  parentsOf(link: Link, key: string, state: Snapshot): JsonObject[] {
    return rowsWith(state.get(link.parent), link.parentColumns, key)
  }

  /** The keys by which a written row points at others. */
  keysHeldBy({ target, after: row }: Effect): string[] {
    return this.keys.linksOf(target, row).flatMap((link) => keysFor(row, link))
  }

  /** The stored rows that have the same id as this one. */
  namesakesOf(target: string, row: JsonObject, state: Snapshot): JsonObject[] {
    const id = this.keys.idOf(target)
    return id ? keysIn(row, [id]).flatMap((key) => rowsWith(state.get(target), [id], key)) : []
  }

  /** The ids of the users that a row leads to. A user's record leads nowhere else, not even to a manager. */
  of(target: string, row: JsonObject, state: Snapshot): ReadonlySet<string> {
    const known = this.#known(state).get(row)
    if (known) return known
    const owners = new Set<string>()
    const rows = new Map([[row, target]])
    for (const [one, its] of rows)
      if (its === this.user.target) owners.add(this.#idOf(one))
      else if (this.#shared.includes(its)) owners.add(SHARED)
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
    if (this.#shared.includes(target)) return 'shared'
    if ([...owners].some((owner) => owner !== SHARED)) return 'others'
    return owners.size > 0 ? 'shared' : 'nobodys'
  }

  isShared(target: string): boolean {
    return this.#shared.includes(target)
  }

  /** Whose a row is, in words. */
  nameOf(target: string, row: JsonObject, state: Snapshot): string {
    const owners = [...this.of(target, row, state)].filter((owner) => owner !== SHARED)
    return listSome(owners.map((id) => `${this.user.target}/${id}`))
  }

  /** What was worked out, such as "Suggestion → Document → User; Plan is nobody's". */
  describe(targets: readonly string[]): string {
    const paths = new Map([[this.user.target, [this.user.target]]])
    for (const [parent, path] of paths)
      for (const { target } of this.keys.all.filter((link) => link.parent === parent))
        if (!paths.has(target) && !this.#shared.includes(target)) paths.set(target, [target, ...path])
    const withColumns = (target: string, i: number, path: readonly string[]) => {
      const columns = this.keys
        .linksOf(target)
        .filter(({ parent }) => parent === path[i + 1])
        .flatMap((link) => link.columns)
      return columns.length > 0 ? `${target} (${unique(columns).join(', ')})` : target
    }
    const longest = [...paths.values()].filter(
      ([first = '']) => ![...paths.values()].some((other) => other[1] === first),
    )
    const rest = targets.filter((target) => !paths.has(target) && !this.#shared.includes(target))
    const being = (names: readonly string[], what: string) =>
      names.length > 0 ? `${listSome(names, 20)} ${names.length > 1 ? 'are' : 'is'} ${what}` : []
    const further = this.keys.all
      .filter(
        ({ target, parent }) => paths.has(target) && paths.has(parent) && paths.get(target)?.[1] !== parent,
      )
      .map(({ target, columns, parent }) => `${target} (${columns.join(', ')}) → ${parent}`)
    const loose = targets.flatMap((target) =>
      this.keys.looseEndsOf(target).map((column) => `${target}.${column}`),
    )
    return [
      longest.map((path) => path.map(withColumns).join(' → ')),
      further.length > 0 ? `also ${listSome(unique(further), 20)}` : [],
      being(this.#shared, 'shared'),
      being(rest, 'nobody’s'),
      being(loose, 'not followed'),
    ]
      .flat()
      .join('; ')
  }
}
