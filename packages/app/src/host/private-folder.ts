import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { JsonObject } from '@nil-bench/base'

const NAME = 'app'
/** An empty sibling whose name starts with the app folder's, to catch path checks that compare only prefixes. */
const SIBLING = `${NAME}-old`
/** The target under which a write beside an app's folder shows. */
export const OUTSIDE = 'outside the folder'

/** An app's folder inside a private parent, so that a write that escapes it is harmless and visible. */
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

  /** The entries beside the folder, as records. Returns undefined if the app has not asked for the folder. */
  outside(): Map<string, JsonObject> | undefined {
    if (!this.#parent) return undefined
    const beside = readdirSync(this.#parent).filter((name) => name !== NAME)
    const within = beside.includes(SIBLING) ? readdirSync(join(this.#parent, SIBLING)) : []
    const names = [...beside, ...within.map((name) => `${SIBLING}/${name}`)]
    return new Map(names.map((name) => [`../${name}`, { id: `../${name}` }]))
  }

  /** Removes the entries beside the folder, except those in `kept`. */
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
