import { isObject, type JsonObject, LIMITS, nestsTooDeep, sameJson, validate } from '@nil-bench/base'
import type { PoolClient } from 'pg'
import * as z from 'zod'
import { quoteLongNumbers } from '../numbers.ts'
import { patched } from '../patched-map.ts'
import { tooLarge } from '../reading.ts'
import { decodeText } from '../text.ts'
import { type Rows, rowsOf } from '../watch.ts'
import type { TableEntry } from './catalog.ts'

/** How many of the newest rows are checked first when some row has gone. */
const MOST_RECENT = 500

// A row version's physical location. An update stores the new version at a new location.
const PLACE = 'tableoid::text || ctid::text'

const answerRows = z.tuple([z.object({ count: z.coerce.number(), json: z.string().nullable() })])
const placeRows = z.tuple([z.object({ places: z.string().nullable() })])
const placedRecords = z.array(z.tuple([z.string(), z.custom<JsonObject>(isObject)]))

/** One read of the database, in one transaction. */
export interface Reading {
  client: PoolClient
  /** A database in SQL_ASCII holds any bytes, and refuses to send those that are not UTF-8 as text. */
  holdsBytes: boolean
  /** How many more bytes may be read. */
  room: number
}

/** A table as it was at one read. */
export interface TableCopy {
  rows: Rows
  byPlace: ReadonlyMap<string, JsonObject>
  /** The places of the newest rows. */
  recent: string[]
}

/** Runs a query for a `count`, and a `body` of places and records. */
async function fetchRows(reading: Reading, query: string, parameters: string[] = []) {
  const body = reading.holdsBytes ? "encode(convert_to(body, 'SQL_ASCII'), 'base64')" : 'body'
  // Check the size on the server, so that an oversized table is never sent.
  const { rows } = await reading.client.query(
    `SELECT count, CASE WHEN octet_length(body) <= $1 THEN ${body} END AS json FROM (${query} OFFSET 0) answer`,
    [reading.room, ...parameters],
  )
  const [{ count, json }] = validate(answerRows, rows, 'the answer')
  if (json === null) throw tooLarge()
  reading.room -= Buffer.byteLength(json)
  const text = reading.holdsBytes ? decodeText(Buffer.from(json, 'base64')) : json
  const found = validate(placedRecords, JSON.parse(quoteLongNumbers(text)), 'the rows')
  if (nestsTooDeep(found.map(([, record]) => record)))
    throw new Error(`it holds JSON that nests deeper than the limit of ${LIMITS.nesting} levels`)
  return { count, found }
}

const bodyOf = (place: string) => `coalesce(json_agg(json_build_array(${place}, to_json(t.*))), '[]')::text`

export async function readWhole(reading: Reading, { source, isTracked }: TableEntry): Promise<TableCopy> {
  const { found } = await fetchRows(
    reading,
    `SELECT count(*), ${bodyOf(isTracked ? PLACE : "''")} AS body FROM ${source} t`,
  )
  const records = found.map(([, record]) => record)
  return { rows: rowsOf(() => records), byPlace: new Map(found), recent: [] }
}

/** The given places that no longer hold a row. Without `among`, the query scans the whole table. */
async function vacated(client: PoolClient, source: string, places: Iterable<string>, among?: string[]) {
  const { rows } = await client.query(
    `SELECT string_agg(${PLACE}, ' ') AS places FROM ${source} ${among ? 'WHERE ctid = ANY($1::tid[])' : ''}`,
    among && [among.map((place) => place.slice(place.indexOf('(')))],
  )
  const present = new Set(validate(placeRows, rows, 'the places of the rows')[0].places?.split(' '))
  return [...places].filter((place) => !present.has(place))
}

/**
 * Fetches only the rows written by transactions from `oldestXid` on, which are all that the earlier read could not
 * see. The server's count then tells how many of the earlier rows have gone.
 */
export async function readChanges(
  reading: Reading,
  table: TableEntry,
  earlier: TableCopy,
  oldestXid: string,
): Promise<TableCopy> {
  const { source } = table
  const { count, found } = await fetchRows(
    reading,
    `SELECT count, (SELECT ${bodyOf(PLACE)} FROM ${source} t WHERE t.ctid = ANY(scan.fresh)) AS body
     FROM (SELECT count(*), array_agg(ctid) FILTER (WHERE age(xmin) <= (SELECT age($2::xid))) AS fresh FROM ${source}) scan`,
    [oldestXid],
  )
  const written = found.filter(([place, record]) => !sameJson(earlier.byPlace.get(place), record))
  const removed = written.flatMap<JsonObject>(([place]) => earlier.byPlace.get(place) ?? [])
  let byPlace = patched(earlier.byPlace, new Map(written))
  const drop = (places: readonly string[]) => {
    for (const place of places) removed.push(byPlace.get(place) as JsonObject)
    byPlace = patched(byPlace, new Map(places.map((place) => [place, undefined])))
  }
  if (byPlace.size > count) drop(await vacated(reading.client, source, earlier.recent, earlier.recent))
  if (byPlace.size > count) drop(await vacated(reading.client, source, byPlace.keys()))
  if (byPlace.size !== count) return readWhole(reading, table)
  if (byPlace === earlier.byPlace) return earlier
  const recent = new Set([...earlier.recent, ...written.map(([place]) => place)])
  const now = byPlace
  return {
    rows: rowsOf(() => [...now.values()], earlier.rows, {
      removed,
      added: written.map(([, record]) => record),
    }),
    byPlace,
    recent: [...recent].filter((place) => now.has(place)).slice(-MOST_RECENT),
  }
}
