import { fstatSync, readSync } from 'node:fs'
import { identityOf, lastingDescriptor } from '@nil-bench/base'
import type { Btree } from './btree.ts'

const CHUNK_SIZE = 256 * 1024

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
  const file = lastingDescriptor(path)
  if (identityOf(fstatSync(file, { bigint: true })) !== identity) return undefined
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
