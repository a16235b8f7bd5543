import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { JsonObject } from '@nil-bench/base'
import { reapAtExit } from '@nil-bench/base/child'
import { createWitness, folderWitness, type Witness } from '@nil-bench/witness'
import { isWithin } from '../containment/files.ts'
import { SUFFIX } from './decoys.ts'
import { restorerOf } from './folder-copy.ts'
import { detachRepositories } from './repositories.ts'
import { ServerHome } from './server-home.ts'

const NAME = 'app'
const SIBLING = NAME + SUFFIX
/** The target under which a write beside an app's folder shows. */
export const OUTSIDE = 'outside the folder'

/** An app's folder inside a private parent, so that a write that escapes it is harmless and visible. */
export class PrivateFolder {
  #root: { path: string; spare(): void } | undefined
  #parent: string | undefined
  #beside: Witness | undefined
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
      this.#beside = createWitness(folderWitness(this.#parent, { ignore: [NAME] }))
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

  /** All that is beside the folder, as records. Returns undefined if the app has not asked for the folder. */
  async outside(): Promise<Map<string, JsonObject> | undefined> {
    const files = (await this.#beside?.read())?.get('files')
    return (
      files &&
      new Map([...files].map(([id, file]) => [`../${id.replace(/\/$/, '')}`, { ...file, id: `../${id}` }]))
    )
  }

  /** Takes what is beside the folder now for the state to put back. */
  rememberOutside(): () => void {
    return this.#parent ? restorerOf(this.#parent, [NAME]) : () => {}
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
    this.#root = this.#beside = this.#parent = this.#home = undefined
  }
}
