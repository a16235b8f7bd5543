import { type BigIntStats, closeSync, fstatSync, openSync, readSync } from 'node:fs'
import type { Btree } from './btree.ts'

const CHUNK_SIZE = 256 * 1024

export const identityOf = ({ dev, ino }: BigIntStats) => `${dev}:${ino}`

/**
 * Closing any descriptor of a file drops all of this process's POSIX locks on it, those of SQLite too. So each
 * file is opened once, and closed only after it has been deleted.
 */
const descriptors = new Map<string, number>()

function descriptorOf(path: string, identity: string): number | undefined {
  if (!descriptors.has(identity)) {
    for (const [other, file] of descriptors)
      if (fstatSync(file).nlink === 0 && descriptors.delete(other)) closeSync(file)
    const file = openSync(path, 'r')
    descriptors.set(identityOf(fstatSync(file, { bigint: true })), file)
  }
  return descriptors.get(identity)
}

let chunk: Buffer | undefined

/**
 * The pages of each tree that differ from the file. With a rollback journal, the file is the whole database for as
 * long as a read transaction is open, and reading it directly is several times quicker than asking SQLite.
 */
export function pagesChangedInFile(
  path: string,
  identity: string,
  pageSize: number,
  trees: readonly Btree[],
): Set<number> | undefined {
  const file = descriptorOf(path, identity)
  if (file === undefined) return undefined
  const copies: (Buffer | undefined)[] = []
  for (const tree of trees) for (const page of tree.pageNumbers()) copies[page] = tree.copyOf(page)
  chunk ??= Buffer.allocUnsafe(CHUNK_SIZE)
  const changed = new Set<number>()
  let [start, end] = [0, 0]
  for (let page = 1; page < copies.length; page++) {
    const copy = copies[page]
    if (!copy) continue
    const at = (page - 1) * pageSize
    if (at + pageSize > end) [start, end] = [at, at + readSync(file, chunk, 0, CHUNK_SIZE, at)]
    if (at + pageSize > end || copy.compare(chunk, at - start, at - start + pageSize) !== 0) changed.add(page)
  }
  return changed
}
