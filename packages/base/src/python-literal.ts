import { numeralOf, readingOf, withNumerals } from './input/numbers.ts'
import { type Json, tryParseJson } from './json.ts'
import { LIMITS } from './limits.ts'

const SPACE = /(?:\s|#[^\n]*)*/y
const NUMBER = /[-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/y
const NAME = /[A-Za-z_]\w*/y
const ESCAPE = /x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-7]{1,3}|\r\n|[^xuU]/y
const CONSTANTS = new Map<string, Json>([
  ['True', true],
  ['False', false],
  ['None', null],
])
const SIMPLE_ESCAPES = new Map(
  Object.entries({ n: '\n', r: '\r', t: '\t', b: '\b', f: '\f', v: '\v', a: '\x07', '\n': '', '\r\n': '' }),
)

export class LiteralReader {
  protected at = 0
  protected readonly text: string
  private readonly constructors: readonly string[]
  private readonly readNumber: (text: string) => Json

  constructor(text: string, constructors: readonly string[], readNumber: (text: string) => Json = Number) {
    this.readNumber = readNumber
    this.text = text
    this.constructors = constructors
  }

  whole(): Json {
    const value = this.value(0)
    this.match(SPACE)
    return this.at === this.text.length ? value : this.fail('the end of the literal')
  }

  protected fail(expected: string): never {
    const line = this.text.slice(0, this.at).split('\n').length
    const found = JSON.stringify(this.text.slice(this.at, this.at + 20))
    throw new SyntaxError(`line ${line}: expected ${expected}, found ${found}`)
  }

  protected match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at
    const found = pattern.exec(this.text)?.[0]
    this.at += found?.length ?? 0
    return found
  }

  protected take(char: string): boolean {
    this.match(SPACE)
    if (this.text[this.at] !== char) return false
    this.at++
    return true
  }

  protected items<T>(close: string, item: () => T): T[] {
    const items: T[] = []
    while (!this.take(close)) {
      items.push(item())
      if (this.take(close)) break
      if (!this.take(',')) this.fail(`"," or "${close}"`)
    }
    return items
  }

  protected value(depth: number): Json {
    if (depth > LIMITS.nesting) this.fail(`at most ${LIMITS.nesting} levels of nesting`)
    const inner = () => this.value(depth + 1)
    if (this.take('[')) return this.items(']', inner)
    if (this.take('(')) return this.items(')', inner)
    if (this.take('{')) return this.pairs('}', ':', () => this.key(inner()), inner)
    for (const quote of ['"', "'"]) if (this.take(quote)) return this.string(quote)
    const number = this.match(NUMBER)
    if (number) return this.readNumber(number.replaceAll('_', ''))
    const start = this.at
    const name = this.match(NAME) ?? ''
    if (CONSTANTS.has(name)) return CONSTANTS.get(name) ?? null
    if (this.constructors.includes(name) && this.take('(')) {
      return this.pairs(')', '=', () => this.match(NAME) ?? this.fail('a keyword argument'), inner)
    }
    this.at = start
    return this.fail('a literal')
  }

  protected key(value: Json): string {
    return String(value)
  }

  private pairs(close: string, separator: string, key: () => string, value: () => Json): Json {
    const entries = this.items(close, () => {
      const name = key()
      return this.take(separator) ? ([name, value()] as const) : this.fail(`"${separator}"`)
    })
    return Object.fromEntries(entries)
  }

  private string(quote: string): string {
    let result = ''
    for (;;) {
      const char = this.text[this.at]
      if (char === undefined || char === '\n') return this.fail('a closing quote')
      this.at++
      if (char === quote) return result
      result += char === '\\' ? this.escaped() : char
    }
  }

  private escaped(): string {
    const code = this.match(ESCAPE) ?? this.fail('an escape sequence')
    if (/^[0-7]/.test(code)) return String.fromCodePoint(Number.parseInt(code, 8))
    if (/^[xuU]/.test(code)) {
      const point = Number.parseInt(code.slice(1), 16)
      return point > 0x10ffff ? this.fail('a Unicode code point') : String.fromCodePoint(point)
    }
    return SIMPLE_ESCAPES.get(code) ?? ('\\\'"'.includes(code) ? code : `\\${code}`)
  }
}

/**
 * Reads a Python literal as data, and never executes it. Tuples become lists, and a call of one of
 * `constructors` with keyword arguments becomes an object. Throws a SyntaxError that names the line.
 */
export function parsePythonLiteral(text: string, constructors: readonly string[] = []): Json {
  return new LiteralReader(text, constructors).whole()
}

/** JSON or a Python literal inside a string, as spreadsheets, scripts and models leave lists and objects. */
export function parseEmbedded(text: string): Json | undefined {
  try {
    // JSON.parse is slow to fail, and fails on any text that opens with a single quote.
    const json = /^[\s[{]*'/.test(text) ? undefined : tryParseJson(text)
    if (json !== undefined) return withNumerals(json, text)
    return new LiteralReader(text, [], (typed) => readingOf(numeralOf(typed, Number(typed)))).whole()
  } catch {
    return undefined
  }
}
