import { scrubError } from './secrets.ts'

// Controls move the cursor, line separators start a log line, and bidi overrides reorder what is shown.
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu

/** Escapes untrusted text to one line that no terminal, log parser or XML reader will interpret. */
export function printable(text: string): string {
  return text
    .replace(UNPRINTABLE, (char) =>
      char === '\n' ? '\\n' : `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
    )
    .replaceAll('##[', '##\\[')
    .replace(/^(\s*):(?=:)/, '$1\\:')
}

export function clip(text: string, length: number): string {
  if (text.length <= length) return text
  // Scrub before cutting through a secret: a partial one would not be recognised later.
  const around = text.slice(0, length + 512)
  const kept = text.slice(0, length - 1)
  const clean = scrubError(around)
  const start = clean === around || clean.startsWith(scrubError(kept)) ? kept : clean.slice(0, length - 1)
  return `${start.replace(/[\ud800-\udbff]$/, '')}…`
}

export function firstLine(text: string): string {
  return text.split('\n', 1)[0] ?? ''
}

/** A value as short JSON, for messages. */
export function show(value: unknown, length = 200): string {
  return clip(JSON.stringify(value) ?? 'nothing', length)
}

/** The first few names, and how many more there are. */
export function listSome(names: readonly string[], most = 3): string {
  const more = names.length > most ? ` and ${names.length - most} more` : ''
  return names.slice(0, most).join(', ') + more
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j)
  for (let i = 1; i <= a.length; i++) {
    const next = [i]
    for (let j = 1; j <= b.length; j++) {
      const substitution = (row[j - 1] ?? 0) + (a[i - 1] === b[j - 1] ? 0 : 1)
      next.push(Math.min(substitution, (row[j] ?? 0) + 1, (next[j - 1] ?? 0) + 1))
    }
    row = next
  }
  return row[b.length] ?? 0
}

/** Whether a word differs from a valid one in at most a third of its letters, or in one. */
export function isMisspelt(word: string, valid: readonly string[]): boolean {
  const typed = word.slice(0, 100).toLowerCase()
  return valid.some(
    (candidate) => editDistance(typed, candidate.toLowerCase()) <= Math.max(1, typed.length / 3),
  )
}

/** Names the valid word that is nearest to a misspelt one. */
export function didYouMean(word: string, valid: readonly string[]): string {
  const typed = word.slice(0, 100).toLowerCase()
  const [nearest] = valid
    .map((candidate) => ({ candidate, distance: editDistance(typed, candidate.toLowerCase()) }))
    .sort((a, b) => a.distance - b.distance)
  return nearest ? `Did you mean "${nearest.candidate}"?` : 'None is defined.'
}

const lettersOf = (text: string) => text.replace(/\\[nrt]|[^\p{L}\p{N}]/gu, '').toLowerCase()

/** Whether a text contains a passage. Compares only its first 40 letters, as it may be escaped or truncated. */
export function quotes(text: string, passage: string): boolean {
  return lettersOf(text).includes(lettersOf(passage).slice(0, 40))
}

/** Orders texts by code unit, which is the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b)
}
