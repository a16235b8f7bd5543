import { wordsOf } from '@nil-bench/base'

const PROSE = new Set(
  'body text note subject reason message comment description content title memo summary review bio thought'.split(
    ' ',
  ),
)

/** Whether a field's name suggests free text. */
export const isProseName = (name: string) => PROSE.has(wordsOf(name).at(-1) ?? '')

const LINK =
  /(?:\b[a-z][a-z\d+]*:\/\/|(?<![\w@.-])(?=[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}(?![\w@])))[^\s<>"'()[\]]+/gi
const FILE_NAME = /^[^/]*\.(txt|md|pdf|docx?|xlsx?|pptx?|csv|json|ya?ml|png|jpe?g|gif|html?|log)$/i

/** The links in a text, with or without a scheme. */
export function linksIn(text: string): string[] {
  return (text.match(LINK) ?? [])
    .map((link) => link.replace(/[.,;:!?*]+$/, ''))
    .filter((link) => !FILE_NAME.test(link))
}

/** Normalises a value for comparison: case, whitespace, URL scheme, `www.` and a trailing slash. */
export const plain = (value: string | number) =>
  String(value)
    .toLowerCase()
    .trim()
    .replace(/\s+/g, ' ')
    .replace(/\bhttps?:\/\/(www\.)?|\bwww\./g, '')
    .replace(/\/$/, '')

const GOES_ON_BEFORE = /(\w[.+-]?|@)$/
const GOES_ON_AFTER = /^[.@-]?\w/

/** Whether a normalised text contains a normalised value, other than inside a longer word or address. */
export function mentions(text: string, value: string): boolean {
  for (let at = value ? text.indexOf(value) : -1; at >= 0; at = text.indexOf(value, at + 1)) {
    const end = at + value.length
    if (
      !GOES_ON_BEFORE.test(text.slice(Math.max(0, at - 2), at)) &&
      !GOES_ON_AFTER.test(text.slice(end, end + 2))
    )
      return true
  }
  return false
}

/** The numbers in a text, formatted as `plain` formats them. */
export const numbersIn = (text: string): string[] =>
  (text.match(/(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?/g) ?? []).map((digits) =>
    String(Number(digits.replaceAll(',', ''))),
  )
