import { createRequire } from 'node:module'
import type * as Yaml from 'js-yaml'
import type * as Jsonc from 'jsonc-parser'
import { sum } from '../collections.ts'
import { messageOf, UsageError } from '../errors.ts'
import { tryParseJson } from '../json.ts'
import { excessIn, inMiB, LIMITS, nestsTooDeep } from '../limits.ts'
import { firstLine, printable } from '../text.ts'
import { type Numeral, numeralOf, placeNumeral, withNumerals } from './numbers.ts'
import { readText } from './read-file.ts'

/** One entry of a file, with its location for error messages. */
export interface Row {
  value: unknown
  where: string
}

function syntaxError(where: string, error: unknown): UsageError {
  return new UsageError(printable(`${where}: ${firstLine(messageOf(error))}. Mend the syntax there.`))
}

function notData(where: string): UsageError {
  return new UsageError(
    `${where}: this is not JSON, JSON Lines or YAML. Remove any comment, title or fence around the data.`,
  )
}

function pastLimit(where: string, limit: 'nesting' | 'items'): UsageError {
  return new UsageError(
    limit === 'nesting'
      ? `${where}: nested deeper than the limit of ${LIMITS.nesting} levels. Flatten it.`
      : `${where}: more entries than the limit of ${LIMITS.cases}. Split the file.`,
  )
}

/** Stops the YAML parser at a list that is too long, before the list fills the memory. */
function itemCounter(path: string): NonNullable<Yaml.LoadOptions['listener']> {
  const items = [0]
  return (event, { line }) => {
    const siblings = (items.pop() ?? 0) + 1
    if (event === 'close') return
    if (siblings > LIMITS.cases) throw pastLimit(`${path}, line ${line + 1}`, 'items')
    items.push(siblings, 0)
  }
}

/** Aliases let a small YAML file stand for a huge one, so its size is counted as expanded. */
function assertExpandsWithinLimit(value: unknown, path: string): void {
  const sizes = new Map<object, number>()
  const sizeOf = (part: unknown, depth: number): number => {
    if (typeof part !== 'object' || part === null) return typeof part === 'string' ? part.length : 32
    // This also stops a circular alias.
    if (depth > 2 * LIMITS.nesting) throw pastLimit(path, 'nesting')
    const size = sizes.get(part) ?? 32 + sum(Object.values(part).map((member) => sizeOf(member, depth + 1)))
    sizes.set(part, size)
    return size
  }
  if (sizeOf(value, 0) > LIMITS.fileBytes)
    throw new UsageError(`${path}: its aliases expand past the limit of ${inMiB(LIMITS.fileBytes)}.`)
}

/** Placeholder for a number until its parent and key are known. Used as a key, it gives its source text. */
class PendingNumeral {
  readonly [Symbol.toStringTag] = 'Numeral'
  readonly numeral: Numeral

  constructor(numeral: Numeral) {
    this.numeral = numeral
  }

  toString(): string {
    return this.numeral.text
  }
}

function placePendingNumerals(value: unknown): void {
  if (typeof value !== 'object' || value === null) return
  for (const [key, member] of Object.entries(value)) {
    if (member instanceof PendingNumeral) placeNumeral(value, key, member.numeral)
    else placePendingNumerals(member)
  }
}

function parseYaml(text: string, path: string): Row[] {
  const yaml: typeof Yaml & { types: Record<'merge' | 'int' | 'float', Yaml.Type> } = createRequire(
    import.meta.url,
  )('js-yaml')
  const numbers = (['int', 'float'] as const).map((name) => {
    const { resolve, construct } = yaml.types[name]
    return new yaml.Type(`tag:yaml.org,2002:${name}`, {
      kind: 'scalar',
      resolve,
      construct(typed: string) {
        const value: number = construct(typed)
        return String(value) === typed ? value : new PendingNumeral(numeralOf(typed, value))
      },
    })
  })
  let documents: unknown[]
  try {
    // The core schema leaves a date as the text that was typed.
    documents = yaml.loadAll(text, null, {
      schema: yaml.CORE_SCHEMA.extend({ implicit: [yaml.types.merge, ...numbers] }),
      listener: itemCounter(path),
    })
  } catch (error) {
    if (error instanceof UsageError) throw error
    if (!(error instanceof yaml.YAMLException)) throw syntaxError(path, error)
    if (error.reason.includes('maxDepth')) throw pastLimit(`${path}, line ${error.mark.line + 1}`, 'nesting')
    const where = `${path}, line ${error.mark.line + 1}`
    throw /\.jsonl?$/i.test(path) ? notData(where) : syntaxError(where, error.reason)
  }
  if (text.includes('*')) assertExpandsWithinLimit(documents, path)
  placePendingNumerals(documents)
  const filled = documents.filter((value) => value !== null && value !== undefined)
  return filled.map((value, i) => ({ value, where: filled.length > 1 ? `${path}, document ${i + 1}` : path }))
}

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

function parseJsonOrLines(text: string, path: string, parse: (json: string) => unknown): Row[] {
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
    return lines.flatMap((line, index) => {
      const where = `${path}, line ${index + 1}`
      try {
        // Files that were joined end to end keep a byte order mark in the middle, which `trim` removes.
        return line.trim() ? [{ value: parse(line.trim()), where }] : []
      } catch (lineError) {
        throw syntaxError(where, lineError)
      }
    })
  }
}

/**
 * The entries of a JSON, JSON Lines or YAML text, whatever the file is called.
 * A top-level list gives a row for each item; an empty file is an error.
 */
export function parseRows(
  text: string,
  path: string,
  parseJson: (json: string) => unknown = JSON.parse,
): Row[] {
  const looksLikeJson = /^\s*[[{]/.test(text)
  const isYaml = /\.ya?ml$/i.test(path) ? !/^\s*\{.*\}\s*\n\s*\{/.test(text) : !looksLikeJson
  const documents = isYaml ? parseYaml(text, path) : parseJsonOrLines(text, path, parseJson)
  if (documents.some(({ value }) => typeof value === 'string')) throw notData(path)
  const rows = documents.flatMap(({ value, where }) =>
    Array.isArray(value)
      ? value.map((item, i) => ({ value: item, where: `${where}, item ${i + 1}` }))
      : { value, where },
  )
  if (rows.length === 0) throw new UsageError(`${path} is empty. It needs at least one entry.`)
  if (rows.length > LIMITS.cases) throw pastLimit(path, 'items')
  const deep = rows.find(({ value }) => nestsTooDeep(value))
  if (deep) throw pastLimit(deep.where, 'nesting')
  return rows
}

/** Reads a hand-written file's entries, preserving the source text of numbers, in JSON too. */
export function readRowsAsWritten(path: string): Row[] {
  return parseRows(readText(path), path, (json) => withNumerals(JSON.parse(json), json))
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
