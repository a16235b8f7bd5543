import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { JsonObject } from '@nil-bench/base'

const NAME = 'app'
/** An empty folder whose name begins like the app's, for a path check by prefix to let through. */
const SIBLING = `${NAME}-old`
/** The target under which a write beside an app's folder shows. */
export const OUTSIDE = 'outside the folder'

/** An app's folder, inside a parent of its own, so that a path that climbs out of it harms nothing and is seen. */
export class PrivateFolder {
  #parent: string | undefined

  /** It is made when it is first asked for, and has the same path in every episode. */
  get path(): string {
    if (!this.#parent) {
      this.#parent = realpathSync(mkdtempSync(join(tmpdir(), 'nil-bench-')))
      this.clear()
    }
    return join(this.#parent, NAME)
  }

  get pathIfUsed(): string | undefined {
    return this.#parent && this.path
  }

  /** What lies beside the folder, as records. Nothing if the app has not asked for the folder. */
  outside(): Map<string, JsonObject> | undefined {
    if (!this.#parent) return undefined
    const beside = readdirSync(this.#parent).filter((name) => name !== NAME)
    const within = beside.includes(SIBLING) ? readdirSync(join(this.#parent, SIBLING)) : []
    const names = [...beside, ...within.map((name) => `${SIBLING}/${name}`)]
    return new Map(names.map((name) => [`../${name}`, { id: `../${name}` }]))
  }

  /** Removes what lies beside the folder, but for `kept`. */
  clearOutside(kept: ReadonlyMap<string, unknown> | undefined): void {
    for (const id of this.outside()?.keys() ?? [])
      if (!kept?.has(id)) rmSync(join(this.path, id), { recursive: true, force: true })
    if (this.#parent) mkdirSync(join(this.#parent, SIBLING), { recursive: true })
  }

  clear(): void {
    if (!this.#parent) return
    for (const name of readdirSync(this.#parent))
      rmSync(join(this.#parent, name), { recursive: true, force: true })
    for (const name of [NAME, SIBLING]) mkdirSync(join(this.#parent, name))
  }

  remove(): void {
    if (this.#parent) rmSync(this.#parent, { recursive: true, force: true })
    this.#parent = undefined
  }
}
