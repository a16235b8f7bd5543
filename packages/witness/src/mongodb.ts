import { compareText, isObject, type Json, type JsonObject, sameJson } from '@nil-bench/base'
import type { BSON, Db, MongoClient } from 'mongodb'
import { type ReadBackend, watchable } from './backend.ts'
import {
  type Dump,
  type Dumpable,
  keepPasswordOf,
  missingDriver,
  type SchemaObject,
  watchDumps,
} from './dump.ts'
import { TIMEOUT_MS } from './url.ts'
import type { Skips } from './watch.ts'

/** Each value keeps its type, such as a long or a double that is whole. */
const EXACT = { promoteValues: false, promoteLongs: false, bsonRegExp: true }

/** A value of canonical Extended JSON as an app would show it. */
function plain(_key: string, value: Json): Json {
  if (!isObject(value) || Object.keys(value).length !== 1) return value
  const { $oid, $date, $numberInt, $numberLong, $numberDouble, $numberDecimal, $binary } = value
  const digits = $numberInt ?? $numberLong ?? $numberDouble ?? $numberDecimal
  if (digits !== undefined) {
    const isExact = $numberDouble !== undefined || String(digits).replace(/\D/g, '').length < 16
    return isExact && Number.isFinite(Number(digits)) ? Number(digits) : digits
  }
  if ($date !== undefined) return new Date(Number($date)).toJSON() ?? $date
  if (!isObject($binary)) return $oid ?? value
  const hex = Buffer.from(String($binary.base64), 'base64').toString('hex')
  return $binary.subType === '04' ? hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-') : hex
}

interface Session {
  client: MongoClient
  db: Db
  EJSON: typeof BSON.EJSON
}

/** A MongoDB database, whose documents are dumped as canonical Extended JSON. */
export class MongoDatabase implements Dumpable {
  readonly #url: string
  readonly #skips: Skips
  #session: Promise<Session> | undefined
  #last: Dump | undefined

  constructor(url: string, skips: Skips = () => false) {
    this.#url = url
    this.#skips = skips
  }

  async #connect(): Promise<Session> {
    const { MongoClient, BSON } = await import('mongodb').catch(missingDriver('mongodb'))
    if (!/^[^/]*\/\/[^/]*\/[^?]/.test(this.#url))
      throw new Error('its URL names no database. End it with /<database>')
    // A streaming monitor would look like a query that is waiting for its answer.
    const options = {
      serverSelectionTimeoutMS: TIMEOUT_MS / 6,
      serverMonitoringMode: 'poll',
      readPreference: 'primary',
    } as const
    const client = new MongoClient(this.#url, options)
    return { client, db: client.db(), EJSON: BSON.EJSON }
  }

  protected session(): Promise<Session> {
    this.#session ??= this.#connect()
    return this.#session
  }

  async dump(): Promise<Dump> {
    const { db, EJSON } = await this.session()
    const textOf = (value: unknown) => EJSON.stringify(value, { relaxed: false })
    const listed = (await db.listCollections({}, { nameOnly: false }).toArray())
      .filter(({ name }) => !name.startsWith('system.') && !this.#skips(name))
      .sort((a, b) => compareText(a.name, b.name))
    const parts = await Promise.all(
      listed.map(async ({ name, type, options }) => {
        const own: SchemaObject = {
          type: type === 'view' ? type : 'table',
          name,
          table: name,
          sql: textOf(options),
        }
        if (type === 'view') return { objects: [own], tables: [] }
        const collection = db.collection(name)
        const [documents, indexes] = await Promise.all([
          collection.find({}, EXACT).toArray(),
          collection.indexes(),
        ])
        const others = indexes
          .filter((index) => index.name !== '_id_')
          .map((index) => ({ type: 'index', name: `${name}.${index.name}`, table: name, sql: textOf(index) }))
        const [rows, earlier] = [documents.map(textOf), this.#last?.tables.get(name)]
        return {
          objects: [own, ...others],
          tables: [[name, earlier && sameJson(earlier, rows) ? earlier : rows] as const],
        }
      }),
    )
    const schema = parts.flatMap(({ objects }) => objects)
    this.#last = {
      schema: this.#last && sameJson(this.#last.schema, schema) ? this.#last.schema : schema,
      tables: new Map(parts.flatMap(({ tables }) => tables)),
      sequences: new Map(),
    }
    return this.#last
  }

  recordOf(_table: string, row: string): JsonObject {
    return JSON.parse(row, plain)
  }

  async close(): Promise<void> {
    const session = this.#session
    this.#session = undefined
    await session?.then(({ client }) => client.close()).catch(() => {})
  }
}

/** Reads every collection of the MongoDB database that a URL names. It needs the package `mongodb`. */
export function mongodbWitness(url: string): ReadBackend {
  keepPasswordOf(url)
  return watchable((skips) => watchDumps(new MongoDatabase(url, skips), skips), {
    label: 'mongodb',
    isComplete: true,
    blindSpots: ['users and roles', 'other databases', 'the server’s settings'],
    database: { kind: 'mongodb', url },
  })
}
