import { isUtf8 } from 'node:buffer'
import { createRequire } from 'node:module'
import type * as Jsonc from 'jsonc-parser'
import { UsageError } from '../errors.ts'
import { isObject, tryParseJson } from '../json.ts'
import { excessIn, LIMITS, nestsTooDeep } from '../limits.ts'
import { printable } from '../text.ts'
import { withNumerals } from './numbers.ts'
import { decodeText, readBytes } from './read-file.ts'
import { notData, pastLimit, type Row, syntaxError } from './row.ts'
import { parseYaml } from './yaml.ts'

function lineAt(text: string, position: number): number {
  let line = 1
  for (let at = text.indexOf('\n'); at >= 0 && at < position; at = text.indexOf('\n', at + 1)) line++
  return line
}

/** The line of the first syntax error. `JSON.parse` gives its position only as part of a message. */
function syntaxErrorLine(text: string): number | undefined {
  const { visit }: typeof Jsonc = createRequire(import.meta.url)('jsonc-parser')
  let first: number | undefined
  try {
    visit(text, { onError: (_code, _at, _length, line) => (first ??= line + 1) }, { disallowComments: true })
  } catch {
    // Very deep nesting overflows the parser's stack.
  }
  return first
}

type Parse = (json: string) => unknown

function parseLine(line: string, where: string, parse: Parse): Row[] {
  try {
    // Files that were joined end to end keep a byte order mark in the middle, which `trim` removes.
    return line.trim() ? [{ value: parse(line.trim()), where }] : []
  } catch (error) {
    throw syntaxError(where, error)
  }
}

function parseJsonOrLines(text: string, path: string, parse: Parse): Row[] {
  const excess = excessIn(text, LIMITS.cases)
  if (excess) throw pastLimit(`${path}, line ${lineAt(text, excess.at)}`, excess.limit)
  try {
    return [{ value: parse(text), where: path }]
  } catch (error) {
    const lines = text.split('\n')
    if (tryParseJson(lines.find((line) => line.trim()) ?? '') === undefined) {
      const line = syntaxErrorLine(text)
      throw syntaxError(line ? `${path}, line ${line}` : path, error)
    }
    return lines.flatMap((line, index) => parseLine(line, `${path}, line ${index + 1}`, parse))
  }
}

function rowsIn(documents: readonly Row[], path: string): Row[] {
  if (documents.some(({ value }) => typeof value === 'string')) throw notData(path)
  const rows = documents.flatMap(({ value, where }) =>
    Array.isArray(value)
      ? value.map((item, i) => ({ value: item, where: `${where}, item ${i + 1}` }))
      : { value, where },
  )
  if (rows.length > LIMITS.cases) throw pastLimit(path, 'items')
  const deep = rows.find(({ value }) => nestsTooDeep(value))
  if (deep) throw pastLimit(deep.where, 'nesting')
  return rows
}

/**
 * The entries of a JSON, JSON Lines or YAML text, whatever the file is called.
 * A top-level list gives a row for each item; an empty file is an error.
 */
export function parseRows(text: string, path: string, parseJson: Parse = JSON.parse): Row[] {
  const looksLikeJson = /^\s*[[{]/.test(text)
  const isYaml = /\.ya?ml$/i.test(path) ? !/^\s*\{.*\}\s*\n\s*\{/.test(text) : !looksLikeJson
  const rows = rowsIn(isYaml ? parseYaml(text, path) : parseJsonOrLines(text, path, parseJson), path)
  if (rows.length === 0) throw new UsageError(`${path} is empty. It needs at least one entry.`)
  return rows
}

const LONG_FILE_BYTES = 16 * 1024 * 1024

/** Where each line ends, in a long file of JSON Lines in UTF-8. Nothing for any other file. */
function lineEndsIfLong(bytes: Buffer): number[] | undefined {
  if (bytes.length < LONG_FILE_BYTES || !isUtf8(bytes)) return undefined
  const ends: number[] = []
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf('\n', start) + 1 || bytes.length
    if (end - start >= LONG_FILE_BYTES || ends.push(end) > LIMITS.cases) return undefined
    start = end
  }
  return isObject(tryParseJson(bytes.toString('utf8', 0, ends[0]).trim())) ? ends : undefined
}

/**
 * Reads a hand-written file's entries, preserving the source text of numbers, in JSON too. Long JSON Lines
 * are parsed as they are asked for, because the whole text and its rows take four times the file's size.
 */
export function* readRowsAsWritten(path: string): Generator<Row> {
  const bytes = readBytes(path)
  const parse: Parse = (json) => withNumerals(JSON.parse(json), json)
  const ends = lineEndsIfLong(bytes)
  if (!ends) return yield* parseRows(decodeText(bytes, path), path, parse)
  for (const [i, end] of ends.entries()) {
    const line = bytes.toString('utf8', ends[i - 1] ?? 0, end)
    yield* rowsIn(parseLine(line, `${path}, line ${i + 1}`, parse), path)
  }
  // Frees the bytes soon. By now only a full garbage collection would, and a long run may have none.
  structuredClone(bytes.buffer, { transfer: [bytes.buffer as ArrayBuffer] })
}

/** Refuses a second entry with one id, and says where both are. */
export function assertDistinctIds(entries: Iterable<{ id: string; where: string }>): void {
  const seen = new Map<string, string>()
  for (const { id, where } of entries) {
    const first = seen.get(id)
    if (first !== undefined) {
      throw new UsageError(
        printable(`${where}: the id "${id}" is also used at ${first}. Give each its own id.`),
      )
    }
    seen.set(id, where)
  }
}
