import { isOrdinary, MASK, SHORTEST_SECRET } from './credentials.ts'

// A database may hold thousands of credentials, too many for one pattern, so they are indexed by their first letters.
const byStart = new Map<string, Set<string>>()

const LONG_ENOUGH_A_PART = 24

// Unlike toLowerCase(), this keeps every position.
const folded = (text: string) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase())
const escaped = (text: string) => JSON.stringify(text).slice(1, -1)

/** Registers a credential from an app's data. An ordinary word is left out, and is hidden only beside its name. */
export function keepStoredSecret(secret: string): void {
  if (secret.length < SHORTEST_SECRET || isOrdinary(secret)) return
  for (const form of [secret, escaped(secret), escaped(escaped(secret))].map(folded)) {
    const start = form.slice(0, SHORTEST_SECRET)
    byStart.set(start, (byStart.get(start) ?? new Set<string>()).add(form))
  }
}

/** How much of a stored secret is at a position. A part counts if it is long, or if the text was cut there. */
function lengthAt(text: string, at: number): number {
  let longest = 0
  for (const secret of byStart.get(text.slice(at, at + SHORTEST_SECRET)) ?? []) {
    let length = SHORTEST_SECRET
    while (length < secret.length && secret[length] === text[at + length]) length++
    if (length === secret.length || length >= LONG_ENOUGH_A_PART || text[at + length] === '…')
      longest = Math.max(longest, length)
  }
  return longest
}

/** Masks the registered credentials, in any letter case. */
export function maskStoredSecrets(text: string): string {
  if (byStart.size === 0) return text
  const lower = folded(text)
  let [masked, from] = ['', 0]
  for (let at = 0; at < text.length; ) {
    const length = lengthAt(lower, at)
    if (length > 0) [masked, from] = [masked + text.slice(from, at) + MASK, at + length]
    at += length || 1
  }
  return masked + text.slice(from)
}
