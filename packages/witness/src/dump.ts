import { unescape as decode } from 'node:querystring'
import { codeOf, type JsonObject, keepSecret, messageOf } from '@nil-bench/base'
import { SCHEMA_TARGET } from './snapshot.ts'
import { type Rows, rowsOf, type Skips, type Watcher } from './watch.ts'

/** A table, index, trigger or the like. */
export interface SchemaObject {
  type: string
  name: string
  table: string
  sql: string | null
}

/** A whole database, exactly. Each row is a text from which its store can make the row again. */
export interface Dump {
  schema: readonly SchemaObject[]
  tables: ReadonlyMap<string, readonly string[]>
  sequences: ReadonlyMap<string, string>
}

/** A database that one reader serves, for the witness and for putting it back. */
export interface Dumpable {
  /** Gives the same list again for a table that has not changed. */
  dump(): Promise<Dump>
  recordOf(table: string, row: string): JsonObject
  primaryKeyOf?(table: string): string | undefined
  close(): Promise<void>
}

export function watchDumps(database: Dumpable, skips: Skips): Watcher {
  const known = new WeakMap<object, Rows>()
  function rows(list: object, records: () => JsonObject[], primaryKey?: string): Rows {
    const all = known.get(list) ? [] : records()
    const made = known.get(list) ?? { ...rowsOf(() => all), primaryKey }
    known.set(list, made)
    return made
  }
  async function read() {
    const { schema, tables } = await database.dump().catch((error) => {
      throw new Error(messageOf(error) || codeOf(error))
    })
    const targets = new Map<string, Rows>()
    for (const [table, texts] of tables)
      targets.set(
        table,
        rows(texts, () => texts.map((row) => database.recordOf(table, row)), database.primaryKeyOf?.(table)),
      )
    const definitions = () =>
      schema.flatMap(({ type, name, table, sql }) =>
        skips(table) ? [] : { id: `${type} ${name}`, type, table, sql },
      )
    return targets.set(SCHEMA_TARGET, rows(schema, definitions))
  }
  return { read, close: () => database.close() }
}

export function keepPasswordOf(url: string): void {
  // `new URL` rejects the forms with no host or with several, so use patterns.
  for (const pattern of [/\/\/[^/:]*:([^/]*)@/, /[?&]password=([^&]*)/])
    keepSecret(decode(keepSecret(pattern.exec(url)?.[1] ?? '')))
}

export function missingDriver(name: string): (cause: unknown) => never {
  return (cause) => {
    throw new Error(`it needs the package ${name} (npm install --save-dev ${name})`, { cause })
  }
}
