import { compareNumber } from 'lossless-json'

// Strings are matched too, so that digits inside them are skipped.
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g

const isExact = (digits: string) =>
  Number.isFinite(Number(digits)) && compareNumber(digits, String(Number(digits))) === 0

/**
 * Quotes each number that `JSON.parse` would round. lossless-json's own parser needs about 30 bytes of
 * memory per character, which is too much for a large table.
 */
export function quoteLongNumbers(json: string): string {
  return json.replace(STRING_OR_NUMBER, (token) =>
    token[0] === '"' || isExact(token) ? token : `"${token}"`,
  )
}

/** Quotes integers only. A server may print a float with more digits than it holds, and that stays a number. */
export function quoteLongIntegers(json: string): string {
  if (!/\d{16}/.test(json)) return json
  return json.replace(STRING_OR_NUMBER, (token) =>
    /^-?[1-9]\d{15,}$/.test(token) && !isExact(token) ? `"${token}"` : token,
  )
}
