import { type BigIntStats, realpathSync } from 'node:fs'
import { identityOf, openSqlite, type Sqlite } from '@nil-bench/base'
import { SCHEMA_TARGET } from '../snapshot.ts'
import { type Rows, rowsOf, type Skips, type Targets } from '../watch.ts'
import type { Pages } from './btree.ts'
import { pagesChangedInFile } from './file-compare.ts'
import { entriesOf, schemaQuery, schemaRecords } from './schema.ts'
import { queryJson, Table } from './table.ts'
import { scanWal, type WalPosition } from './wal.ts'

/** Up to this size, SQLite gives every page quickly enough. */
const SMALL_FILE_BYTES = 128 * 1024

interface Layout extends Pages {
  pageSize: number
  isWal: boolean
}

/** Reads pages through SQLite, which applies its locks and WAL. Returns undefined if the file is not UTF-8. */
function layoutOf(db: Sqlite): Layout | undefined {
  const read = (page: number) => {
    const bytes = db.value('SELECT data FROM sqlite_dbpage WHERE pgno = ?', page)
    return Buffer.isBuffer(bytes) ? bytes : Buffer.alloc(0)
  }
  try {
    const header = read(1)
    if (header.readUInt32BE(56) !== 1) return undefined
    const pageSize = header.length
    return { read, pageSize, usableSize: pageSize - header.readUInt8(20), isWal: header.readUInt8(18) === 2 }
  } catch {
    // The file is empty, or this build of SQLite has no sqlite_dbpage.
    return undefined
  }
}

/** A connection to one SQLite file, and what it last read there. After an error it must not be used again. */
export class SqliteFile {
  readonly identity: string
  readonly #path: string
  readonly #skips: Skips
  readonly #db: Sqlite
  #schema: { text: string; rows: Rows } | undefined
  #tables: Table[] = []
  #wal: WalPosition | undefined
  #last: { version: unknown; written: string; targets: Targets } | undefined

  constructor(path: string, stats: BigIntStats, skips: Skips) {
    this.identity = identityOf(stats)
    // The log is beside the file itself, not beside a link to it.
    this.#path = realpathSync(path)
    this.#skips = skips
    this.#db = openSqlite(this.#path)
    this.#db.exec('PRAGMA query_only = ON')
  }

  read(stats: BigIntStats): Targets {
    const db = this.#db
    const written = `${stats.ctimeNs} ${stats.size}`
    const wasWritten = written !== this.#last?.written
    // SQLite counts the commits of other connections, but may miss a file that was copied over this one.
    if (wasWritten) db.exec('PRAGMA shrink_memory')
    else if (this.#last && this.#last.version === db.value('PRAGMA data_version')) return this.#last.targets

    // Taken before the transaction starts, so that the next read cannot miss a commit that this one does not see.
    const settled = scanWal(`${this.#path}-wal`, this.#wal)?.settled
    db.exec('BEGIN')
    try {
      const schema = this.#refresh(stats, wasWritten)
      const targets = new Map<string, Rows>(
        this.#tables.map(({ entry, rows, primaryKey }) => [entry.name, { ...rows, primaryKey }]),
      )
      this.#wal = settled
      this.#last = { version: db.value('PRAGMA data_version'), written, targets }
      return targets.set(SCHEMA_TARGET, schema)
    } finally {
      db.exec('ROLLBACK')
    }
  }

  close(): void {
    this.#db.close()
  }

  /** Brings the tables up to date, and gives the schema. */
  #refresh(stats: BigIntStats, wasWritten: boolean): Rows {
    const db = this.#db
    const json = queryJson(db, schemaQuery())
    const layout = layoutOf(db)
    const text = `${layout?.pageSize} ${layout?.usableSize} ${json}`
    if (this.#schema?.text === text) {
      const changed = layout ? this.#followPages(layout, this.#candidates(layout, stats, wasWritten)) : []
      for (const table of this.#tables) if (!table.tree && this.#mayHaveChanged(table, changed)) table.query()
    } else {
      // SQLite keeps the old schema if the new one has the same version number, as a copied file may.
      db.exec('PRAGMA writable_schema = RESET')
      const entries = entriesOf(json, this.#skips)
      this.#tables = entries
        .filter(({ type }) => type === 'table')
        .map((entry) => new Table(db, entry, layout))
      this.#schema = { text, rows: rowsOf(() => schemaRecords(entries)) }
    }
    return this.#schema.rows
  }

  /** The pages that may have changed, or undefined if all must be compared. */
  #candidates({ isWal, pageSize }: Layout, stats: BigIntStats, wasWritten: boolean): Set<number> | undefined {
    if (isWal) return wasWritten ? undefined : scanWal(`${this.#path}-wal`, this.#wal)?.pages
    if (stats.size <= SMALL_FILE_BYTES) return undefined
    const trees = this.#tables.flatMap(({ tree }) => tree ?? [])
    return pagesChangedInFile(this.#path, this.identity, pageSize, trees)
  }

  /** Applies the changed pages, and returns the tables in which a row changed. */
  #followPages(layout: Layout, candidates: Set<number> | undefined): Table[] {
    return this.#tables.filter((table) => {
      const { tree } = table
      if (!tree) return false
      const changed = [...(candidates ?? tree.pageNumbers())].filter(
        (page) => tree.copyOf(page)?.equals(layout.read(page)) === false,
      )
      return changed.length > 0 && table.update(tree, changed, layout)
    })
  }

  /** A full-text or spatial index keeps its rows in ordinary tables. Any other table could change with any commit. */
  #mayHaveChanged({ entry: { name, sql, rootPage } }: Table, changed: readonly Table[]): boolean {
    if (rootPage > 0) return true
    const suffix = /\busing\s+fts[345]\s*\(/i.test(sql ?? '') ? 'content' : 'node'
    const store = this.#tables.find(({ entry }) => entry.name === `${name}_${suffix}`)
    const keepsOwnRows = /\busing\s+(fts[345]|rtree)\s*\(/i.test(sql ?? '') && !/content\s*=/i.test(sql ?? '')
    return !keepsOwnRows || !store?.tree || changed.some(({ entry }) => entry.name.startsWith(`${name}_`))
  }
}
