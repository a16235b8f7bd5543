// The format of b-tree pages: https://www.sqlite.org/fileformat2.html#b_tree_pages
import type { JsonObject } from '@nil-bench/base'
import type { Change } from '../watch.ts'
import { type Cell, Cursor } from './record.ts'

const [INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF] = [2, 5, 10, 13]
/** SQLite's own limit. A deeper tree has a cycle. */
const DEEPEST = 20

/** The pages of a database, within one read transaction. */
export interface Pages {
  /** The size of a page without the bytes that an extension reserves. */
  usableSize: number
  read(page: number): Buffer
}

/** A page of a b-tree, with its rows. A table without rowid has rows on interior pages too. */
interface Node {
  page: number
  /** Its own page, and the overflow pages of its rows. */
  bytes: Map<number, Buffer>
  records: JsonObject[]
  children: Node[]
  parent?: Node | undefined
}

function parsePage(page: number, { usableSize, read }: Pages): { cells: Cell[]; children: number[] } {
  const bytes = read(page)
  const kind = bytes.readUInt8(0)
  const isInterior = kind === INDEX_INTERIOR || kind === TABLE_INTERIOR
  if (!isInterior && kind !== INDEX_LEAF && kind !== TABLE_LEAF) throw new Error('not a b-tree page')
  const mostLocal = kind === TABLE_LEAF ? usableSize - 35 : Math.floor(((usableSize - 12) * 64) / 255) - 23
  const leastLocal = Math.floor(((usableSize - 12) * 32) / 255) - 23

  function payloadAt(at: number, size: number): Buffer {
    if (size <= mostLocal) return bytes.subarray(at, at + size)
    const fitted = leastLocal + ((size - leastLocal) % (usableSize - 4))
    const local = fitted <= mostLocal ? fitted : leastLocal
    const parts = [bytes.subarray(at, at + local)]
    let next = bytes.readUInt32BE(at + local)
    for (let left = size - local; left > 0; left -= usableSize - 4) {
      const overflow = read(next)
      parts.push(overflow.subarray(4, usableSize))
      next = overflow.readUInt32BE(0)
    }
    return Buffer.concat(parts, size)
  }

  const cells: Cell[] = []
  const children: number[] = []
  for (let i = 0, count = bytes.readUInt16BE(3); i < count; i++) {
    const start = bytes.readUInt16BE((isInterior ? 12 : 8) + 2 * i)
    if (isInterior) children.push(bytes.readUInt32BE(start))
    if (kind === TABLE_INTERIOR) continue
    const cursor = new Cursor(bytes, isInterior ? start + 4 : start)
    const size = cursor.varint()
    const rowid = kind === TABLE_LEAF ? cursor.rowid() : undefined
    cells.push({ rowid, payload: payloadAt(cursor.at, size) })
  }
  if (isInterior) children.push(bytes.readUInt32BE(8))
  return { cells, children }
}

function recordsUnder(node: Node, found: JsonObject[] = []): JsonObject[] {
  for (let i = 0; i < Math.max(node.children.length, node.records.length); i++) {
    const [child, record] = [node.children[i], node.records[i]]
    if (child) recordsUnder(child, found)
    if (record) found.push(record)
  }
  return found
}

const contentOf = ({ rowid, payload }: Cell) => `${rowid} ${payload.toString('latin1')}`

/** A copy of one table's b-tree, which is brought up to date by reading only the pages that changed. */
export class Btree {
  readonly #decode: (cell: Cell) => JsonObject
  /** The node that each page belongs to. */
  readonly #owners = new Map<number, Node>()
  #root: Node

  constructor(rootPage: number, decode: (cell: Cell) => JsonObject, pages: Pages) {
    this.#decode = decode
    const loaded: Node[] = []
    this.#root = this.#load(rootPage, pages, () => undefined, decode, loaded)
    this.#adopt(loaded)
  }

  pageNumbers(): Iterable<number> {
    return this.#owners.keys()
  }

  /** The page as it was last read, if it is one of this table's. */
  copyOf(page: number): Buffer | undefined {
    return this.#owners.get(page)?.bytes.get(page)
  }

  /** Returns a lazy snapshot of the current rows, in SQLite's order. */
  rows(): () => JsonObject[] {
    const root = this.#root
    return () => recordsUnder(root)
  }

  /** `changed` must hold every page of the table whose bytes differ from the copy. */
  update(changed: readonly number[], pages: Pages): Change {
    const stale = new Set<Node>()
    for (const page of changed)
      for (let node = this.#owners.get(page); node && !stale.has(node); node = node.parent) stale.add(node)

    // A row that was on a changed page, and is found again byte for byte, has not changed.
    const earlier = new Map<string, JsonObject>()
    const recall = ({ page, bytes, records }: Node) => {
      if (records.length === 0) return
      const { cells } = parsePage(page, { ...pages, read: (number) => bytes.get(number) as Buffer })
      for (const [i, cell] of cells.entries()) earlier.set(contentOf(cell), records[i] as JsonObject)
    }
    for (const node of stale) recall(node)
    const added: JsonObject[] = []
    const decode = (cell: Cell) => {
      const content = contentOf(cell)
      const record = earlier.get(content) ?? this.#decode(cell)
      if (!earlier.delete(content)) added.push(record)
      return record
    }

    const kept = new Set<Node>()
    const reuse = (page: number) => {
      const node = this.#owners.get(page)
      if (node?.page !== page || stale.has(node)) return undefined
      kept.add(node)
      return node
    }
    const loaded: Node[] = []
    const root = this.#load(this.#root.page, pages, reuse, decode, loaded)

    const removed = [...earlier.values()]
    // SQLite need not write a page that it frees, so an unchanged page can have left the tree.
    const drop = (node: Node) => {
      if (kept.has(node)) return
      if (!stale.has(node)) removed.push(...node.records)
      for (const page of node.bytes.keys()) this.#owners.delete(page)
      node.children.forEach(drop)
    }
    drop(this.#root)
    this.#root = root
    this.#adopt(loaded)
    return { removed, added }
  }

  #load(
    rootPage: number,
    pages: Pages,
    reuse: (page: number) => Node | undefined,
    decode: (cell: Cell) => JsonObject,
    loaded: Node[],
  ): Node {
    const visit = (page: number, depth: number): Node => {
      const same = reuse(page)
      if (same) return same
      if (depth > DEEPEST) throw new Error('the b-tree has a cycle')
      const bytes = new Map<number, Buffer>()
      const read = (number: number) => {
        const content = pages.read(number)
        bytes.set(number, content)
        return content
      }
      const { cells, children } = parsePage(page, { ...pages, read })
      const records = cells.map(decode)
      const node = { page, bytes, records, children: children.map((child) => visit(child, depth + 1)) }
      loaded.push(node)
      return node
    }
    return visit(rootPage, 0)
  }

  #adopt(nodes: readonly Node[]): void {
    for (const node of nodes) {
      for (const page of node.bytes.keys()) this.#owners.set(page, node)
      for (const child of node.children) child.parent = node
    }
  }
}
