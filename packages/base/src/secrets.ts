import { MASK, PASSWORD_HASH, SHORTEST_SECRET } from './credentials.ts'
import { maskStoredSecrets } from './stored-secrets.ts'

/**
 * `anywhere` is for a known credential. `in errors` is for a value that may also be an ordinary word or a
 * commit, such as the password "postgres": masking it in ids, stamps and stored replies would corrupt them.
 */
type Reach = 'anywhere' | 'in errors'

const secrets = { anywhere: new Set<string>(), 'in errors': new Set<string>() }
let patterns: Partial<Record<Reach, RegExp>> = {}

/** Registers a credential, so that it is hidden from now on. */
export function keepSecret<T extends string | undefined>(secret: T, reach: Reach = 'anywhere'): T {
  if (secret && secret.length >= SHORTEST_SECRET && !secrets[reach].has(secret)) {
    secrets[reach].add(secret)
    patterns = {}
  }
  return secret
}

const hex = (code: number, width: number) => code.toString(16).padStart(width, '0')
const inAnyCase = (digits: string) => digits.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`)

/** A pattern for one character: as it is, percent-encoded, or escaped for JSON or HTML, even twice. */
function spellingsOf(char: string): string {
  if (/[A-Za-z\d]/.test(char)) return char
  const units = char.split('').map((unit) => hex(unit.charCodeAt(0), 4))
  const spellings = [
    [...Buffer.from(char)].map((byte) => `%(?:25)?${inAnyCase(hex(byte, 2))}`).join(''),
    units.map((unit) => `\\\\{1,2}u${inAnyCase(unit)}`).join(''),
    /[&<>"'/]/.test(char) && '&#?\\w{2,4};',
    /[\n\r\t]/.test(char) && '\\\\{1,2}[nrt]',
    char === ' ' && '\\+',
    // Last, as an escape may begin with the character itself.
    `\\\\{0,3}${units.map((unit) => `\\u${unit}`).join('')}`,
  ]
  return `(?:${spellings.filter(Boolean).join('|')})`
}

function mask(text: string, reach: Reach): string {
  if (secrets[reach].size === 0) return text
  // Longest first, so that a secret that starts with another is masked in full.
  patterns[reach] ??= new RegExp(
    [...secrets[reach]]
      .sort((a, b) => b.length - a.length)
      .map((secret) => [...secret].map(spellingsOf).join(''))
      .map((source) => (reach === 'anywhere' ? source : `${source}(?![a-z])`))
      .join('|'),
    'g',
  )
  return text.replace(patterns[reach], MASK)
}

// A password may hold "/" and "@". In a web address, digits before a "/" are a port.
const URL_LOGIN =
  /(:(?:\\*\/){2})(?!(?<=(?:http|ws)s?:[\\/]+)[^\s/@:"]+:\d{1,5}\\*[/?#])[^\s/@:"[]{0,256}:((?:(?!:\/\/)[^\s"]){1,256})@/g

/** The password of each URL in a text, as it is written there. */
export function urlPasswordsIn(text: string): string[] {
  return [...text.matchAll(URL_LOGIN)].flatMap(([, , password]) => password ?? [])
}

const SECRET_NAME =
  'token_?key|(?:client_?)?secret|pass(?:word|wd)?_?(?:hash|digest)|(?:hashed|encrypted)_?password|password'
// In JSON, also where that is quoted inside other JSON. A short value is ordinary test data, not a generated key.
const SECRET_MEMBER = new RegExp(`("(?:${SECRET_NAME})\\\\{0,7}": ?\\\\{0,7}")[\\w$./+=,:-]{24,}`, 'gi')

/** Hides every registered credential, and the login of any URL. */
export function scrub(text: string): string {
  return maskStoredSecrets(mask(text.includes('@') ? text.replace(URL_LOGIN, '$1') : text, 'anywhere'))
}

// Matches unregistered keys by their format, as servers may echo them in errors.
const KEY_BY_FORM = /\b(?:(Bearer |Basic )(?=[\w.~+/-]*[\d=])[\w.~+/=-]{12,}|sk-(?=[\w-]*\d)[\w-]{16,})/g

/** Like `scrub`, and also masks suspected credentials. */
export function scrubError(text: string): string {
  return mask(scrub(text), 'in errors')
    .replace(PASSWORD_HASH, MASK)
    .replace(SECRET_MEMBER, `$1${MASK}`)
    .replace(KEY_BY_FORM, `$1${MASK}`)
}

/** The fields of an outcome that can quote an error. */
const QUOTES_ERRORS = new Set(['reason', 'message', 'said', 'reply', 'observed', 'summary'])

/** Plain data with every string scrubbed. */
export function scrubJson<T>(value: T): T {
  const text = JSON.stringify(value)
  if (scrubError(text) === text) return value
  return JSON.parse(text, (key, member) =>
    typeof member !== 'string' ? member : QUOTES_ERRORS.has(key) ? scrubError(member) : scrub(member),
  )
}

/** Scrubs, in place, an error that a test runner will print with its stack, diff, cause and other fields. */
export function scrubThrown<T>(error: T, seen = new Set<unknown>()): T {
  if (typeof error === 'string') return scrubError(error) as T
  if (typeof error !== 'object' || error === null || ArrayBuffer.isView(error) || seen.has(error))
    return error
  seen.add(error)
  for (const key of Object.getOwnPropertyNames(error)) {
    const member: unknown = Reflect.get(error, key)
    const clean = scrubThrown(member, seen)
    if (clean !== member) Reflect.set(error, key, clean)
  }
  return error
}

/** A URL without the parts that can hold a credential. */
export function publicUrl(url: string): string {
  const { protocol, host, pathname } = new URL(url)
  return `${protocol}//${host}${pathname}`.replace(/\/$/, '')
}
