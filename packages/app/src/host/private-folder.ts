import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { JsonObject } from '@nil-bench/base'
import { reapAtExit } from '@nil-bench/base/child'
import { isWithin } from '../containment/files.ts'
import { detachRepositories } from './repositories.ts'
import { ServerHome } from './server-home.ts'

const NAME = 'app'
/** An empty sibling whose name starts with the app folder's, to catch path checks that compare only prefixes. */
const SIBLING = `${NAME}-old`
/** The target under which a write beside an app's folder shows. */
export const OUTSIDE = 'outside the folder'

/** An app's folder inside a private parent, so that a write that escapes it is harmless and visible. */
export class PrivateFolder {
  #root: { path: string; spare(): void } | undefined
  #parent: string | undefined
  #home: ServerHome | undefined

  /** A place for something of nil-bench's own, which is removed with the folder. */
  pathFor(name: string): string {
    if (!this.#root) {
      const path = realpathSync(mkdtempSync(join(tmpdir(), 'nil-bench-')))
      this.#root = { path, spare: reapAtExit(path) }
    }
    return join(this.#root.path, name)
  }

  /** It is made when it is first asked for, and has the same path in every episode. */
  get path(): string {
    if (!this.#parent) {
      this.#parent = this.pathFor('work')
      mkdirSync(this.#parent)
      this.clear()
    }
    return join(this.#parent, NAME)
  }

  get pathIfUsed(): string | undefined {
    return this.#parent && this.path
  }

  /** The home and the temporary folder of the app's servers. */
  get home(): ServerHome {
    this.#home ??= new ServerHome(this.pathFor('home'), this.pathFor('tmp'))
    return this.#home
  }

  get homeIfUsed(): ServerHome | undefined {
    return this.#home
  }

  contains(realPath: string): boolean {
    return this.#root !== undefined && isWithin(this.#root.path, realPath)
  }

  /** Cuts what was copied into the folder loose from the user's git repositories. */
  detach(): void {
    if (this.#parent) detachRepositories(this.path)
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
    if (this.#root) rmSync(this.#root.path, { recursive: true, force: true })
    this.#root?.spare()
    this.#root = this.#parent = this.#home = undefined
  }
}
