import { isObject, type Json, LiteralReader, mapValues } from '@nil-bench/base'

const NAME = /[A-Za-z_][\w.]*/y
const KEYWORD = /\s*[A-Za-z_]\w*\s*=(?!=)/y
const WORD = /\s*(?!(True|False|None)\b)[A-Za-z_][\w.]*/y
const NUMERAL = '\0numeral'

/** From the lowest precedence to the highest. */
const OPERATORS = [/\s*[+-]/y, /\s*(\/\/|\*(?!\*)|[/%])/y, /\s*\*\*/y]

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '//': (a, b) => Math.floor(a / b),
  '%': (a, b) => ((a % b) + b) % b,
  '**': (a, b) => a ** b,
}

/** BFCL tells 5 from 5.0, so a number keeps its kind until it is written out. */
const numeral = (value: number, isFloat: boolean): Json => ({ [NUMERAL]: [value, isFloat] })
const numeralIn = (value: Json) =>
  isObject(value) ? (value[NUMERAL] as [number, boolean] | undefined) : undefined

function asJson(value: Json): string {
  const [number, isFloat] = numeralIn(value) ?? []
  if (number !== undefined)
    return isFloat && /^-?\d+$/.test(String(number)) ? `${number}.0` : JSON.stringify(number)
  if (Array.isArray(value)) return `[${value.map(asJson)}]`
  if (!isObject(value)) return JSON.stringify(value)
  return `{${Object.entries(mapValues(value, asJson)).map(([name, member]) => `${JSON.stringify(name)}: ${member}`)}}`
}

/** Reads calls as BFCL does: it works out arithmetic, takes a bare name for text, and ignores an argument without a keyword. */
class CallReader extends LiteralReader {
  constructor(text: string) {
    super(text, [], (typed) => numeral(Number(typed), /[.e]/i.test(typed)))
  }

  calls(): { name: string; input: string }[] {
    if (!this.take('[')) this.fail('a list')
    const calls = this.items(']', () => {
      const name = this.match(NAME) ?? this.fail('a call')
      if (!this.take('(')) this.fail('a call')
      return { name, input: asJson(this.#arguments(0)) }
    })
    return this.at === this.text.length ? calls : this.fail('the end')
  }

  #arguments(depth: number): Record<string, Json> {
    const given = this.items(
      ')',
      () => [this.match(KEYWORD)?.slice(0, -1).trim(), this.value(depth + 1)] as const,
    )
    return Object.fromEntries(given.filter(([keyword]) => keyword))
  }

  #operand(depth: number): Json {
    const start = this.at
    const word = this.match(WORD)?.trim()
    if (word && this.take('(')) {
      const args = this.#arguments(depth)
      return Object.keys(args).length > 0 ? { [word]: args } : this.text.slice(start, this.at).trim()
    }
    if (word) return word
    const value = super.value(depth)
    const isBracketed = /^\s*\(.*[^,\s]\s*\)$/s.test(this.text.slice(start, this.at))
    return isBracketed && Array.isArray(value) && value.length === 1 ? (value[0] ?? null) : value
  }

  #expression(depth: number, level: number): Json {
    const pattern = OPERATORS[level]
    if (!pattern) return this.#operand(depth)
    let left = this.#expression(depth, level + 1)
    for (let sign = this.match(pattern)?.trim(); sign; sign = this.match(pattern)?.trim()) {
      const [a, b] = [left, this.#expression(depth, level + 1)].map(numeralIn)
      if (!a || !b) this.fail('numbers')
      const result = ARITHMETIC[sign]?.(a[0], b[0]) ?? Number.NaN
      left = numeral(result, a[1] || b[1] || sign === '/' || !Number.isInteger(result))
    }
    return left
  }

  protected override value(depth: number): Json {
    return this.#expression(depth, 0)
  }

  protected override key(value: Json): string {
    return String(numeralIn(value)?.[0] ?? value)
  }
}

/** The calls in text such as `[math.factorial(number=5)]`, or undefined if it is not of that form. */
export function pythonCalls(text: string): { name: string; input: string }[] | undefined {
  const bare = text.replace(/^[`\s]+|[`\s]+$/g, '')
  try {
    return new CallReader(`${bare.startsWith('[') ? '' : '['}${bare}${bare.endsWith(']') ? '' : ']'}`).calls()
  } catch {
    return undefined
  }
}
