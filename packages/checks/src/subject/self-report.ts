import type { JsonObject } from '@nil-bench/base'
import { type NilClient, rowsOf } from '@nil-bench/protocol'
import type { BackendState, Snapshot } from '@nil-bench/witness'

// Public adapters stop a listing at 50 rows without saying so.
const SHORTEST_PAGE = 50
const LOOKUPS_KEPT = 12

/** Stands in for a witness with the adapter's own reads. */
export class SelfReport {
  readonly #client: NilClient
  readonly #isOurs: (record: JsonObject) => boolean
  /** For each target, how to find the latest labelled records. */
  readonly #lookups = new Map<string, JsonObject[]>()

  constructor(client: NilClient, isOurs: (record: JsonObject) => boolean) {
    this.#client = client
    this.#isOurs = isOurs
  }

  note(target: string, match: JsonObject): void {
    this.#lookups.set(target, [...(this.#lookups.get(target) ?? []), match].slice(-LOOKUPS_KEPT))
  }

  async #list(args: JsonObject): Promise<JsonObject[]> {
    const answer = await this.#client.query('resource.read', args)
    if (answer.kind !== 'data')
      throw new Error('resource.read does not answer, and no witness is set (NIL_BENCH_WITNESS_URL)')
    return rowsOf(answer)
  }

  /** Keeps only the run's records: other rows may enter and leave a truncated listing without having changed. */
  async read(last: Snapshot): Promise<BackendState> {
    const state: [string, JsonObject[]][] = []
    for (const [target, matches] of this.#lookups) {
      const rows = await this.#list({ target })
      const known = [...(last.get(target)?.values() ?? [])].flatMap((record) =>
        Object.keys(matches[0] ?? {}).map((name) => ({ [name]: record[name] ?? null })),
      )
      for (const match of rows.length >= SHORTEST_PAGE ? [...matches, ...known] : []) {
        const have = new Set(rows.map((row) => JSON.stringify(row)))
        rows.push(...(await this.#list({ target, match })).filter((row) => !have.has(JSON.stringify(row))))
      }
      state.push([target, rows.filter(this.#isOurs)])
    }
    return Object.fromEntries(state)
  }
}
