import { ensure } from './tool.ts'

type Amount = bigint | number

const MOST_DIGITS = 4000
const DEEPEST = 100

/** Python's `round(x, 2)`: on the exact binary value, with ties to even. */
export function roundCents(value: number): number {
  // Only an odd number of eighths lies exactly between two cents.
  const isTie = Number.isInteger(value * 8) && Math.abs(value * 8) % 2 === 1
  const cents = Math.floor(value * 100)
  return isTie
    ? (cents % 2 === 0 ? cents : cents + 1) / 100
    : Math.abs(value) < 1e21 && value !== 0
      ? Number(value.toFixed(2))
      : value
}

function apply(operator: string, a: Amount, b: Amount): Amount {
  ensure(!operator.includes('/') || Number(b) !== 0, 'division by zero')
  if (typeof a === 'bigint' && typeof b === 'bigint' && operator !== '/' && !(operator === '**' && b < 0n)) {
    if (operator === '//') return a / b - (a % b !== 0n && a < 0n !== b < 0n ? 1n : 0n)
    if (operator !== '**') return operator === '+' ? a + b : operator === '-' ? a - b : a * b
    ensure(Math.abs(Number(a)) <= 1 || String(a).length * Number(b) < MOST_DIGITS, 'the result is too large')
    return a ** b
  }
  const [x, y] = [Number(a), Number(b)]
  if (operator === '//') return Math.round((x - (x % y)) / y) - (x % y !== 0 && x % y < 0 !== y < 0 ? 1 : 0)
  return { '+': x + y, '-': x - y, '*': x * y, '/': x / y }[operator] ?? x ** y
}

function evaluate(tokens: string[]): Amount {
  const take = (...wanted: string[]) => (wanted.includes(tokens[0] ?? '') ? tokens.shift() : undefined)
  const chain = (operators: string[], operand: () => Amount) => {
    let value = operand()
    for (let operator = take(...operators); operator; operator = take(...operators))
      value = apply(operator, value, operand())
    return value
  }
  const total = (depth: number): Amount =>
    chain(['+', '-'], () => chain(['*', '/', '//'], () => signed(depth)))
  function signed(depth: number): Amount {
    ensure(depth < DEEPEST, 'the expression nests too deeply')
    const sign = take('+', '-')
    if (sign) return sign === '-' ? -signed(depth + 1) : signed(depth + 1)
    const base = atom(depth)
    return take('**') ? apply('**', base, signed(depth + 1)) : base
  }
  function atom(depth: number): Amount {
    const token = tokens.shift() ?? ''
    if (token === '(') {
      const inner = total(depth + 1)
      ensure(take(')'), 'a bracket is not closed')
      return inner
    }
    ensure(/\d/.test(token) && !/^0+[1-9]\d*$/.test(token), 'the expression is not well-formed')
    return token.includes('.') ? Number(token) : BigInt(token)
  }
  const value = total(0)
  ensure(tokens.length === 0, 'the expression is not well-formed')
  return value
}

/** Arithmetic as Python does it, printed as Python prints a float. Nothing is executed. */
export function calculate(expression: string): string {
  ensure(/^[\d+\-*/(). ]*$/.test(expression), 'only digits, spaces and + - * / ( ) . are allowed')
  const value = roundCents(Number(evaluate(expression.match(/\d+\.?\d*|\.\d+|\*\*|\/\/|\S/g) ?? [])))
  ensure(Number.isFinite(value), 'the result is not a finite number')
  if (Math.abs(value) >= 1e16) return value.toExponential()
  return Object.is(value, -0) ? '-0.0' : Number.isInteger(value) ? value.toFixed(1) : String(value)
}
