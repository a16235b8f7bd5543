import type { Json } from '@nil-bench/base'

const AMOUNT = /^\D{0,4}?(-?\d[\d,]*(?:\.\d+)?)\D{0,4}$/
const SHORTEST_NAME = 4

function amountIn(value: Json): number | undefined {
  const digits = typeof value === 'string' ? AMOUNT.exec(value.trim())?.[1] : undefined
  return typeof value === 'number' ? value : digits ? Number(digits.replaceAll(',', '')) : undefined
}

const wordsIn = (value: Json) =>
  (typeof value === 'string' ? value : JSON.stringify(value)).toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []

/** Whether a value matches the wanted one, ignoring case, punctuation and surrounding words. */
export function isSpeltAlike(given: Json | undefined, wanted: Json): boolean {
  if (given === undefined) return false
  if (typeof wanted === 'number') return amountIn(given) === wanted
  const [words, name] = [wordsIn(given), wordsIn(wanted)]
  if (name.length === 0) return false
  return (
    words.join('') === name.join('') ||
    (name.join('').length >= SHORTEST_NAME && ` ${words.join(' ')} `.includes(` ${name.join(' ')} `))
  )
}
