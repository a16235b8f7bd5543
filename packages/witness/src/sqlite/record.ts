// The record format: https://www.sqlite.org/fileformat2.html#record_format
import { type Json, type JsonObject, openSqlite, type Sqlite } from '@nil-bench/base'
import { decodeText } from '../text.ts'
import { asBytes, cell, jsonText } from './queries.ts'

/** Reads SQLite's variable-length integers, one after another. */
export class Cursor {
  readonly bytes: Buffer
  at: number

  constructor(bytes: Buffer, at: number) {
    this.bytes = bytes
    this.at = at
  }

  /** Exact up to 2^53. */
  varint(): number {
    let value = 0
    for (let i = 0; i < 8; i++) {
      const byte = this.bytes.readUInt8(this.at++)
      value = value * 128 + (byte & 0x7f)
      if (byte < 0x80) return value
    }
    return value * 256 + this.bytes.readUInt8(this.at++)
  }

  rowid(): number | string {
    const start = this.at
    const value = this.varint()
    if (Number.isSafeInteger(value)) return value
    const exact = [...this.bytes.subarray(start, this.at)].reduce(
      (sum, byte, i) => (i < 8 ? (sum << 7n) | BigInt(byte & 0x7f) : (sum << 8n) | BigInt(byte)),
      0n,
    )
    return integer(BigInt.asIntN(64, exact))
  }
}

function integer(value: bigint): number | string {
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value)
}

const FIXED_SIZES = [0, 1, 2, 3, 4, 6, 8, 8, 0, 0]

function valueAt(bytes: Buffer, at: number, type: number, size: number, isReal: boolean): Json {
  if (type === 0) return null
  if (type <= 5) return bytes.readIntBE(at, size)
  // A REAL column stores a whole number as an integer, and reads it as a float.
  if (type === 6) return isReal ? Number(bytes.readBigInt64BE(at)) : integer(bytes.readBigInt64BE(at))
  if (type === 7) {
    const value = bytes.readDoubleBE(at)
    return Number.isFinite(value) ? value || 0 : Number.isNaN(value) ? null : String(value)
  }
  if (type <= 9) return type - 8
  if (type < 12 || at + size > bytes.length) throw new Error('a record is malformed')
  if (type % 2 === 0) return bytes.toString('hex', at, at + size).toUpperCase()
  const text = bytes.toString('utf8', at, at + size)
  return text.includes('\ufffd') ? decodeText(bytes.subarray(at, at + size)) : text
}

/** A row as it is stored: its values, and its rowid unless the table has none. */
export interface Cell {
  rowid: number | string | undefined
  payload: Buffer
}

type Column = [name: string, type: string, fallback: string | null, keyPosition: number, hidden: number]

const VIRTUAL = 2

const hasRealAffinity = (type: string) =>
  !/INT|CHAR|CLOB|TEXT|BLOB/i.test(type) && /REAL|FLOA|DOUB/i.test(type)

/** The value of a column in rows that predate it, evaluated by SQLite on a scratch table in memory. */
function defaultOf([, type, fallback]: Column, isStrict: boolean): Json {
  if (fallback === null) return null
  const db = openSqlite(':memory:')
  try {
    db.exec(`CREATE TABLE t (a INT) ${isStrict ? 'STRICT' : ''}; INSERT INTO t VALUES (1)`)
    // A bare word is a valid default, but not in brackets.
    db.run(`ALTER TABLE t ADD c ${type} DEFAULT ${/^("|\w+$)/.test(fallback) ? fallback : `(${fallback})`}`)
    return JSON.parse(jsonText(db.value(`SELECT ${asBytes(`SELECT json_array(${cell('c')}) FROM t`)}`)))[0]
  } finally {
    db.close()
  }
}

/** Makes the function that turns a table's cells into records. */
export function decoderFor(db: Sqlite, table: string): (cell: Cell) => JsonObject {
  const layout = `SELECT json_array(wr, strict,
      json((SELECT json_group_array(json_array(name, type, dflt_value, pk, hidden)) FROM pragma_table_xinfo(?1))),
      json((SELECT json_group_array(c.cid) FROM pragma_index_list(?1) i, pragma_index_xinfo(i.name) c WHERE origin = 'pk')))
    FROM pragma_table_list(?1) WHERE schema = 'main'`
  const [withoutRowid, strict, columns, keyIndex]: [number, number, Column[], number[]] = JSON.parse(
    jsonText(db.value(`SELECT ${asBytes(layout)}`, table)),
  )
  if (columns.some(([, , , , hidden]) => hidden === VIRTUAL)) throw new Error('a column is in no page')
  const inOrder = withoutRowid ? keyIndex.map((cid) => columns[cid] as Column) : columns
  const stored = inOrder.map((column) => ({
    column,
    name: column[0],
    isReal: hasRealAffinity(column[1]),
    fallback: undefined as Json | undefined,
  }))
  // A primary key with no index is an alias of the rowid.
  const alias = keyIndex.length === 0 ? columns.find(([, , , keyPosition]) => keyPosition)?.[0] : undefined
  const blank: JsonObject = Object.fromEntries(columns.map(([name]) => [name, null]))
  return ({ rowid, payload }) => {
    const record = { ...blank }
    const header = new Cursor(payload, 0)
    const headerEnd = header.varint()
    let at = headerEnd
    for (const field of stored) {
      if (header.at < headerEnd) {
        const type = header.varint()
        const size = FIXED_SIZES[type] ?? Math.floor((type - 12) / 2)
        record[field.name] = valueAt(payload, at, type, size, field.isReal)
        at += size
      } else {
        if (field.fallback === undefined) field.fallback = defaultOf(field.column, strict === 1)
        record[field.name] = field.fallback
      }
    }
    if (alias !== undefined) record[alias] = rowid ?? null
    return record
  }
}
