import { createRequire } from 'node:module'
import type * as Yaml from 'js-yaml'
import { sum } from '../collections.ts'
import { UsageError } from '../errors.ts'
import { inMiB, LIMITS } from '../limits.ts'
import { type Numeral, numeralOf, placeNumeral } from './numbers.ts'
import { notData, pastLimit, type Row, syntaxError } from './row.ts'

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

export function parseYaml(text: string, path: string): Row[] {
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
