import { messageOf } from '@nil-bench/base'
import {
  backquoted,
  type Dump,
  exactly,
  holdsBytes,
  MYSQL_SESSION,
  type MysqlColumn,
  MysqlDatabase,
  type SchemaObject,
} from '@nil-bench/witness'
import { changedSequences, objectsNotIn, rowChanges, type Store } from './dump.ts'

const PROBE = '`nil-bench probe`'

const hexOf = (text: string) => `x'${Buffer.from(text).toString('hex')}'`

function literalOf(text: string | null, column: MysqlColumn): string {
  if (text === null) return 'NULL'
  return holdsBytes(column)
    ? `x'${text.length % 2 ? 0 : ''}${text}'`
    : `CONVERT(${hexOf(text)} USING utf8mb4)`
}

const dropStatement = ({ type, name }: SchemaObject) => `DROP ${type} IF EXISTS ${backquoted(name)}`

export class MysqlStore extends MysqlDatabase implements Store {
  override async dump(): Promise<Dump> {
    return { ...(await super.dump()), sequences: await this.counters() }
  }

  /** MySQL cannot hold triggers off, so they are dropped and made again. That is first tried with one that does nothing. */
  async obstacle(): Promise<string | undefined> {
    const { schema, sequences } = await this.dump()
    const probes = schema.flatMap(({ type, name, sql }) => {
      const table = backquoted(name)
      const column = backquoted(this.columns.get(name)?.find(({ isGenerated }) => !isGenerated)?.name ?? '')
      if (type !== 'table') return []
      const triggers = schema.filter((one) => one.type === 'trigger' && one.table === name)
      return [
        `DELETE FROM ${table} WHERE FALSE; INSERT INTO ${table} (${column}) SELECT NULL FROM DUAL WHERE FALSE`,
        ...(sequences.has(name) && sql
          ? [`ALTER TABLE ${table} AUTO_INCREMENT = ${sequences.get(name)}`]
          : []),
        ...triggers.map(
          (one) =>
            `CREATE ${/DEFINER=\S+/.exec(one.sql ?? '')?.[0] ?? ''} TRIGGER ${PROBE} BEFORE DELETE ON ${table} FOR EACH ROW DO 0; DROP TRIGGER ${PROBE}`,
        ),
      ]
    })
    return this.query(['DO 0', ...probes].join(';\n')).then(
      () => undefined,
      (error) =>
        `its user may not do all that this takes (${messageOf(error)}). Give the witness the URL of root`,
    )
  }

  #rowStatements({ table, removed, added }: ReturnType<typeof rowChanges>[number]): string[] {
    const columns = this.columns.get(table)
    const stored = <T>(row: string, make: (text: string | null, column: MysqlColumn) => T) => {
      const texts: (string | null)[] = JSON.parse(row)
      return (columns ?? []).flatMap((column, i) =>
        column.isGenerated ? [] : make(texts[i] ?? null, column),
      )
    }
    const isAsDumped = (text: string | null, column: MysqlColumn) =>
      `CAST(${exactly(column)} AS BINARY) <=> ${text === null ? 'NULL' : hexOf(text)}`
    const names = columns?.flatMap(({ name, isGenerated }) => (isGenerated ? [] : backquoted(name)))
    return columns
      ? [
          ...added.map(
            (row) =>
              `DELETE FROM ${backquoted(table)} WHERE ${stored(row, isAsDumped).join(' AND ')} LIMIT 1`,
          ),
          ...removed.map(
            (row) => `INSERT IGNORE INTO ${backquoted(table)} (${names}) VALUES (${stored(row, literalOf)})`,
          ),
        ]
      : []
  }

  async #create(objects: readonly SchemaObject[]): Promise<void> {
    // A trigger's text keeps a final semicolon only if another statement follows it.
    for (const { sql } of objects)
      await this.query(String(sql).replace(/;$/, '; DO 0')).finally(() => this.query(MYSQL_SESSION))
  }

  async putBack(wanted: Dump, given: Dump): Promise<boolean> {
    const ours = (objects: SchemaObject[]) => objects.filter(({ type }) => type !== 'role')
    const isTrigger = ({ type }: SchemaObject) => type === 'trigger'
    const unknown = ours(objectsNotIn(given.schema, wanted.schema))
    const lost = ours(objectsNotIn(wanted.schema, given.schema)).filter((one) => !isTrigger(one))
    for (const object of unknown) await this.query(dropStatement(object))
    await this.#create(lost)
    const latest = unknown.length + lost.length > 0 ? await this.dump() : given
    const changes = rowChanges(wanted, latest)
    const absent = objectsNotIn(wanted.schema, latest.schema).filter(isTrigger)
    // All of a table's, so that they keep their order.
    const triggers = wanted.schema.filter(
      (one) => isTrigger(one) && [...changes, ...absent].some(({ table }) => table === one.table),
    )
    const dropped: SchemaObject[] = []
    try {
      for (const trigger of triggers)
        await this.query(dropStatement(trigger)).then(() => dropped.push(trigger))
      await this.query('START TRANSACTION')
      for (const statement of changes.flatMap((change) => this.#rowStatements(change)))
        await this.query(statement)
      await this.query('COMMIT')
    } finally {
      await this.query('ROLLBACK')
      await this.#create(dropped)
    }
    for (const name of changedSequences(wanted, latest).filter((one) => wanted.sequences.has(one)))
      await this.query(
        `ALTER TABLE ${backquoted(name)} AUTO_INCREMENT = ${Number(wanted.sequences.get(name))}`,
      )
    return false
  }
}
