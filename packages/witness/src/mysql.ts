import type { Socket } from 'node:net'
import { groupBy, isLoopback, type Json, type JsonObject, sameJson, tryParseJson } from '@nil-bench/base'
import type { Connection } from 'mysql2/promise'
import { type ReadBackend, watchable } from './backend.ts'
import {
  type Dump,
  type Dumpable,
  keepPasswordOf,
  missingDriver,
  type SchemaObject,
  watchDumps,
} from './dump.ts'
import { quoteLongNumbers } from './numbers.ts'
import { unreadable } from './reading.ts'
import { TIMEOUT_MS } from './url.ts'
import type { Skips } from './watch.ts'

type Row = Record<string, string | null>

// Values must read back as they were written, whatever the server's own settings are.
export const MYSQL_SESSION = `SET NAMES utf8mb4; SET time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES',
  foreign_key_checks = 0, sql_safe_updates = 0, autocommit = 1, lock_wait_timeout = 2, innodb_lock_wait_timeout = 2;
  /*!80003 SET information_schema_stats_expiry = 0 */`

/** Reading the schema is slow, so it is read again only after some statement that may have changed it. */
const DEFINITIONS_RUN =
  "SHOW GLOBAL STATUS WHERE Variable_name REGEXP '^Com_(create|alter|drop|rename|grant|revoke)' AND Value > 0"

const OBJECTS = `SELECT IF(table_type IN ('VIEW', 'SEQUENCE'), LOWER(table_type), 'table') AS type, table_name AS name,
      table_name AS \`table\`, 0 AS place FROM information_schema.tables WHERE table_schema = DATABASE()
  UNION ALL SELECT 'trigger', trigger_name, event_object_table, action_order FROM information_schema.triggers WHERE trigger_schema = DATABASE()
  UNION ALL SELECT LOWER(routine_type), routine_name, '', 0 FROM information_schema.routines WHERE routine_schema = DATABASE()
  UNION ALL SELECT 'event', event_name, '', 0 FROM information_schema.events WHERE event_schema = DATABASE()
  ORDER BY type <> 'table', type, place, name`

const COLUMNS = `SELECT table_name AS \`table\`, column_name AS name, data_type AS type, column_key = 'PRI' AS isKey,
    extra REGEXP '(VIRTUAL|STORED) GENERATED' AS isGenerated
  FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position`

const GRANTS = ["'*.*'", 'table_schema', "CONCAT(table_schema, '.', table_name)"]
  .map(
    (place, i) =>
      `SELECT grantee, CONCAT(privilege_type, ' ON ', ${place}) AS privilege FROM information_schema.${['user', 'schema', 'table'][i]}_privileges`,
  )
  .join(' UNION ALL ')

const COUNTERS = `SELECT table_name AS name, auto_increment AS next FROM information_schema.tables
  WHERE table_schema = DATABASE() AND auto_increment IS NOT NULL`

export interface MysqlColumn {
  name: string
  type: string
  isKey: boolean
  isGenerated: boolean
}

export const backquoted = (name: string) => `\`${name.replaceAll('`', '``')}\``

export const holdsBytes = ({ type }: MysqlColumn) =>
  /^(bit|.*binary|.*blob|geom.*|.*point|.*linestring|.*polygon|vector)$/.test(type)

/** A column as a text that loses nothing. */
export function exactly(column: MysqlColumn): string {
  const name = backquoted(column.name)
  return holdsBytes(column)
    ? `HEX(${name})`
    : `CONVERT(${name}${column.type === 'float' ? ' + 0e0' : ''} USING utf8mb4)`
}

function jsonOf(text: string | null | undefined, { type }: MysqlColumn): Json {
  if (text === null || text === undefined) return null
  if (type === 'bit') return Number.parseInt(text, 16)
  const isJson = /^(.*int|decimal|float|double|year|json)$/.test(type) && !type.endsWith('point')
  return (isJson ? tryParseJson(quoteLongNumbers(text)) : undefined) ?? text
}

/** A MySQL or MariaDB database, whose rows are dumped as lists of texts. A table is fetched again only if it has changed. */
export class MysqlDatabase implements Dumpable {
  protected columns = new Map<string, MysqlColumn[]>()
  readonly #url: string
  readonly #skips: Skips
  readonly #held = new Map<string, { digest: unknown; rows: string[] }>()
  #connection: Promise<Connection> | undefined
  #schema: SchemaObject[] = []
  /** The server's counts at the last two reads. A statement is counted as it starts, so the schema is read after both. */
  #counts: unknown[] = []

  constructor(url: string, skips: Skips = () => false) {
    this.#url = url
    this.#skips = skips
  }

  async #connect(): Promise<Connection> {
    const { createConnection } = await import('mysql2/promise').catch(missingDriver('mysql2'))
    const uri = this.#url.replace(/^mariadb:/, 'mysql:')
    if (!/^\/[^/]/.test(new URL(uri).pathname)) throw new Error('its URL names no database')
    const connection = await createConnection({
      uri,
      multipleStatements: true,
      // Nobody can come between on loopback.
      ...(isLoopback(uri) && { allowPublicKeyRetrieval: true }),
      connectTimeout: TIMEOUT_MS,
      typeCast: (field) => field.string('utf8'),
    })
    connection.on('error', () => this.close())
    await connection.query(MYSQL_SESSION)
    return connection
  }

  protected async query(sql: string): Promise<Row[]> {
    this.#connection ??= this.#connect()
    const connection = await this.#connection.catch((error) => this.close().then(() => Promise.reject(error)))
    // An idle connection must not keep the run alive.
    const socket: Socket = Object(connection).connection.stream.ref()
    return (await connection.query(sql).finally(() => socket.unref()))[0] as Row[]
  }

  async #definitionOf({ type, name, table }: Row): Promise<SchemaObject> {
    const [shown = {}] = await this.query(`SHOW CREATE ${type} ${backquoted(String(name))}`)
    const create = Object.entries(shown).find(([label]) => /^(Create |SQL Original)/.test(label))?.[1]
    const mode =
      shown.sql_mode === undefined
        ? ''
        : `SET sql_mode = '${shown.sql_mode}', collation_connection = '${shown.collation_connection}';\n`
    const sql = create ? mode + create.replace(/^(\) ENGINE=\w+) AUTO_INCREMENT=\d+/m, '$1') : null
    return { type: String(type), name: String(name), table: String(table), sql }
  }

  async #readSchema(): Promise<void> {
    const schema: SchemaObject[] = []
    for (const object of await this.query(OBJECTS)) schema.push(await this.#definitionOf(object))
    for (const [name, grants] of groupBy(await this.query(GRANTS), ({ grantee }) => String(grantee)))
      schema.push({
        type: 'role',
        name,
        table: '',
        sql: grants
          .map(({ privilege }) => privilege)
          .sort()
          .join(', '),
      })
    if (sameJson(schema, this.#schema)) return
    const columns = groupBy(await this.query(COLUMNS), ({ table }) => table)
    const columnsOf = (table: string) =>
      (columns.get(table) ?? []).map(({ name, type, isKey, isGenerated }) => ({
        name: String(name),
        type: String(type),
        isKey: isKey === '1',
        isGenerated: isGenerated === '1',
      }))
    const tables = schema.filter(({ type, name }) => type === 'table' && !this.#skips(name))
    this.columns = new Map(tables.map(({ name }) => [name, columnsOf(name)]))
    this.#schema = schema
    this.#held.clear()
  }

  async #readRows(): Promise<void> {
    const tables = [...this.columns]
    const digests = tables.map(([name, columns]) => {
      const row = `SHA2(CONCAT_WS(',', ${columns.map((column) => `IFNULL(SHA2(${exactly(column)}, 256), '')`)}), 256)`
      return `(SELECT CONCAT(COUNT(*), ' ', IFNULL(SUM(CAST(CONV(LEFT(${row}, 15), 16, 10) AS UNSIGNED)), 0)) FROM ${backquoted(name)})`
    })
    const [now = {}] = await this.query(`SELECT ${[...digests.map((digest, i) => `${digest} AS t${i}`), 1]}`)
    for (const [i, [name, columns]] of tables.entries()) {
      if (this.#held.get(name)?.digest === now[`t${i}`]) continue
      const list = columns.map((column, at) => `${exactly(column)} AS c${at}`)
      const rows = await this.query(`SELECT ${list} FROM ${backquoted(name)}`).catch((error) =>
        Promise.reject(unreadable(name, error)),
      )
      this.#held.set(name, {
        digest: now[`t${i}`],
        rows: rows.map((row) => JSON.stringify(Object.values(row))),
      })
    }
  }

  async dump(): Promise<Dump> {
    const counts = await this.query(DEFINITIONS_RUN)
    if (this.#counts.length < 2 || !this.#counts.every((earlier) => sameJson(earlier, counts)))
      await this.#readSchema()
    this.#counts = [counts, ...this.#counts.slice(0, 1)]
    await this.query('START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY')
    await this.#readRows().finally(() => this.query('COMMIT'))
    return {
      schema: this.#schema,
      tables: new Map([...this.#held].map(([name, { rows }]) => [name, rows])),
      sequences: new Map(),
    }
  }

  /** By table, the next value of its AUTO_INCREMENT column. */
  protected async counters(): Promise<Map<string, string>> {
    return new Map((await this.query(COUNTERS)).map(({ name, next }) => [String(name), String(next)]))
  }

  recordOf(table: string, row: string): JsonObject {
    const texts: (string | null)[] = JSON.parse(row)
    return Object.fromEntries(
      (this.columns.get(table) ?? []).map((column, i) => [column.name, jsonOf(texts[i], column)]),
    )
  }

  primaryKeyOf(table: string): string | undefined {
    const keys = this.columns.get(table)?.filter(({ isKey }) => isKey)
    return keys?.length === 1 ? keys[0]?.name : undefined
  }

  async close(): Promise<void> {
    const connection = this.#connection
    this.#connection = undefined
    this.#counts = []
    await connection?.then((one) => one.end()).catch(() => {})
  }
}

/** Reads every table of a MySQL or MariaDB database that its user may see. It needs the package `mysql2`. */
export function mysqlWitness(url: string): ReadBackend {
  keepPasswordOf(url)
  return watchable((skips) => watchDumps(new MysqlDatabase(url, skips), skips), {
    label: 'mysql',
    isComplete: true,
    blindSpots: [
      'tables and grants that the witness’s user may not see',
      'temporary tables',
      'counters and sequences',
      'passwords',
      'other databases',
      'the server’s files and settings',
    ],
    database: { kind: 'mysql', url },
  })
}
