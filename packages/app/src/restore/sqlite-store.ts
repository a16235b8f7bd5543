import { existsSync } from 'node:fs'
import {
  messageOf,
  openSqlite,
  quoteName,
  quoteText,
  releaseClosedSqlite,
  type Sqlite,
} from '@nil-bench/base'
import { prepareJson, type SqliteHandle } from '@nil-bench/witness'
import {
  changedSequences,
  type Dump,
  objectsNotIn,
  rowChanges,
  type SchemaObject,
  type Store,
} from './dump.ts'

// SQLite's own tables are given no SQL, so that only their place in the order counts.
const SCHEMA = `SELECT json_group_array(json_object('type', type, 'name', name, 'table', tbl_name, 'sql', sql)) FROM (
  SELECT type, name, tbl_name, CASE WHEN name NOT LIKE 'sqlite\\_%' ESCAPE '\\' THEN sql END AS sql FROM sqlite_master
  UNION ALL SELECT 'pragma', 'user_version', '', 'PRAGMA user_version = ' || user_version FROM pragma_user_version)`

const isVirtual = ({ sql }: SchemaObject) => /^\s*create\s+virtual\b/i.test(sql ?? '')

/** SQL that gives a value as a literal. `quote` would cut a text at a NUL, and lose bytes that are not valid. */
const literalOf = (column: string) =>
  `CASE typeof(${column}) WHEN 'text' THEN 'CAST(x''' || hex(${column}) || ''' AS TEXT)' ELSE quote(${column}) END`

/** Joins in halves, as SQLite limits the depth of an expression. */
function joined(parts: readonly string[]): string {
  const half = parts.length >> 1
  return half === 0
    ? (parts[0] ?? "''")
    : `(${joined(parts.slice(0, half))} || ',' || ${joined(parts.slice(half))})`
}

/** A SQLite database, whose rows are dumped as the literals of an INSERT, with their rowid. */
abstract class SqliteStore implements Store {
  protected abstract json<T>(query: string): Promise<T>
  protected abstract exec(sql: string): unknown
  abstract obstacle(): Promise<string | undefined>
  abstract close(): Promise<void>
  /** By a table's SQL, its stored columns. */
  readonly #columns = new Map<string, string[]>()

  async #columnsOf({ name, sql }: SchemaObject): Promise<string[]> {
    const known = this.#columns.get(String(sql))
    if (known) return known
    const table = quoteText(name)
    const [names, hasRowid] = await this.json<[string[], number]>(`SELECT json_array(
      json((SELECT json_group_array(name) FROM pragma_table_xinfo(${table}) WHERE hidden = 0)),
      (SELECT NOT wr FROM pragma_table_list(${table}) WHERE schema = 'main'))`)
    const rowid = ['rowid', '_rowid_', 'oid'].find(
      (alias) => !names.some((one) => one.toLowerCase() === alias),
    )
    const columns = [...(hasRowid && rowid ? [rowid] : []), ...names.map(quoteName)]
    this.#columns.set(String(sql), columns)
    return columns
  }

  async dump(): Promise<Dump> {
    const schema = await this.json<SchemaObject[]>(SCHEMA)
    const tables = new Map<string, string[]>()
    // A virtual table keeps its rows in ordinary ones.
    for (const table of schema.filter((one) => one.type === 'table' && one.sql && !isVirtual(one))) {
      const row = joined((await this.#columnsOf(table)).map(literalOf))
      tables.set(
        table.name,
        await this.json(`SELECT json_group_array(${row}) FROM ${quoteName(table.name)} NOT INDEXED`),
      )
    }
    const sequences = schema.some(({ name }) => name === 'sqlite_sequence')
      ? await this.json<[string, string][]>(
          'SELECT json_group_array(json_array(name, quote(seq))) FROM sqlite_sequence',
        )
      : []
    return { schema, tables, sequences: new Map(sequences) }
  }

  async #createMissing(wanted: readonly SchemaObject[]): Promise<void> {
    // One at a time, as a virtual table brings others with it.
    for (const object of objectsNotIn(wanted, await this.json(SCHEMA)))
      if (objectsNotIn([object], await this.json(SCHEMA)).length > 0) await this.exec(String(object.sql))
  }

  async #putRowsBack(wanted: Dump, latest: Dump): Promise<void> {
    for (const { table, removed, added } of rowChanges(wanted, latest)) {
      const definition = wanted.schema.find(({ type, name }) => type === 'table' && name === table)
      if (!definition) continue
      const [name, columns] = [quoteName(table), await this.#columnsOf(definition)]
      // Triggers would write rows of their own. They are made again below.
      for (const trigger of wanted.schema.filter(
        (one) => one.type === 'trigger' && one.table.toLowerCase() === table.toLowerCase(),
      ))
        await this.exec(`DROP TRIGGER IF EXISTS ${quoteName(trigger.name)}`)
      if (added.length > 0)
        await this.exec(
          `DELETE FROM ${name} WHERE ${joined(columns.map(literalOf))} IN (${added.map(quoteText)})`,
        )
      if (removed.length > 0)
        await this.exec(
          `INSERT OR IGNORE INTO ${name} (${columns}) VALUES ${removed.map((row) => `(${row})`)}`,
        )
    }
  }

  async #putSequencesBack(wanted: Dump, latest: Dump): Promise<void> {
    for (const name of changedSequences(wanted, latest)) {
      const [table, value] = [quoteText(name), wanted.sequences.get(name)]
      await this.exec(
        value === undefined
          ? `DELETE FROM sqlite_sequence WHERE name = ${table}`
          : `UPDATE sqlite_sequence SET seq = ${value} WHERE name = ${table};
            INSERT INTO sqlite_sequence SELECT ${table}, ${value} WHERE changes() = 0`,
      )
    }
  }

  protected async afterSchemaChange(_wanted: Dump): Promise<void> {}

  async putBack(wanted: Dump, latest: Dump): Promise<boolean> {
    const [hadKeys] = await this.json<[number]>('SELECT json_array(foreign_keys) FROM pragma_foreign_keys')
    await this.exec('PRAGMA foreign_keys = OFF; BEGIN IMMEDIATE')
    try {
      await this.exec('PRAGMA ignore_check_constraints = ON')
      const stale = objectsNotIn(latest.schema, wanted.schema).filter(({ type }) => type !== 'pragma')
      for (const { type, name } of stale.toSorted((a, b) => Number(isVirtual(b)) - Number(isVirtual(a))))
        await this.exec(`DROP ${type} IF EXISTS ${quoteName(name)}`)
      await this.#createMissing(wanted.schema.filter(({ type }) => type === 'table'))
      const isReshaped = stale.length > 0 || objectsNotIn(wanted.schema, latest.schema).length > 0
      const now = isReshaped ? await this.dump() : latest
      await this.#putRowsBack(wanted, now)
      await this.#putSequencesBack(wanted, now)
      await this.#createMissing(wanted.schema)
      await this.afterSchemaChange(wanted)
      await this.exec('COMMIT')
      return false
    } catch (error) {
      await this.exec('ROLLBACK')
      throw error
    } finally {
      await this.exec(`PRAGMA ignore_check_constraints = OFF; PRAGMA foreign_keys = ${hadKeys}`)
    }
  }
}

/** A database in a file. This must run in a process where no other SQLite has the file open. */
export class SqliteFileStore extends SqliteStore {
  readonly #path: string
  #db: Sqlite | undefined
  #last: { version: unknown; dump: Dump } | undefined

  constructor(path: string) {
    super()
    this.#path = path
  }

  get #connection(): Sqlite {
    this.#db ??= openSqlite(this.#path)
    return this.#db
  }

  protected override async json<T>(query: string): Promise<T> {
    return this.#connection.json(query) as T
  }

  protected override exec(sql: string): void {
    this.#last = undefined
    this.#connection.exec(sql)
  }

  override async obstacle(): Promise<string | undefined> {
    try {
      this.exec('BEGIN IMMEDIATE; ROLLBACK')
      return undefined
    } catch (error) {
      return `it cannot be written (${messageOf(error)}). Let other connections write to it`
    }
  }

  override async dump(): Promise<Dump> {
    const version = this.#connection.value('PRAGMA data_version')
    if (this.#last && this.#last.version === version) return this.#last.dump
    // A savepoint also nests in the transaction of `putBack`.
    this.exec('SAVEPOINT dump')
    const dump = await super.dump().finally(() => this.exec('RELEASE dump'))
    this.#last = { version, dump }
    return dump
  }

  /** An object that was made again comes last in the schema, and so in a `.dump`. */
  protected override async afterSchemaChange({ schema }: Dump): Promise<void> {
    const keysOf = (objects: Dump['schema']) => objects.map(({ type, name }) => `${type} ${name}`)
    const [wanted, now] = [keysOf(schema), keysOf(await this.json(SCHEMA))]
    if (now.filter((key) => wanted.includes(key)).every((key, i) => key === wanted[i])) return
    const places = wanted.map((key, i) => `WHEN ${quoteText(key)} THEN ${i + 1}`).join(' ')
    this.exec(`PRAGMA writable_schema = ON; UPDATE sqlite_master SET rowid = -rowid;
      UPDATE sqlite_master SET rowid = CASE type || ' ' || name ${places} ELSE ${wanted.length} - rowid END;
      PRAGMA writable_schema = OFF`)
  }

  rest(): Promise<void> {
    return this.close()
  }

  override async close(): Promise<void> {
    if (!this.#db) return
    this.#db.close()
    this.#db = this.#last = undefined
    if (existsSync(`${this.#path}-shm`)) await releaseClosedSqlite()
  }
}

/** A database that only the app's own connection can reach, such as one in memory. */
export class SqliteHandleStore extends SqliteStore {
  readonly #handle: SqliteHandle

  constructor(handle: SqliteHandle) {
    super()
    this.#handle = handle
  }

  protected override async json<T>(query: string): Promise<T> {
    return JSON.parse(await prepareJson(this.#handle, [query])())
  }

  protected override exec(sql: string): unknown {
    const handle = Object(this.#handle)
    return 'exec' in handle ? handle.exec(sql) : handle.executeMultiple(sql)
  }

  override async obstacle(): Promise<string | undefined> {
    if (/^(http|ws)/.test(Object(this.#handle).protocol)) return 'it is on a libsql server. Use a file'
    const virtual = (await this.json<SchemaObject[]>(SCHEMA)).find(isVirtual)
    return virtual && `${virtual.name} is a virtual table in memory. Make the database inside open()`
  }

  override async close(): Promise<void> {}
}
