import { posix } from 'node:path'
import type { Json } from '@nil-bench/base'
import { kindOf, tokensIn, visitScalars } from './words.ts'

const LONGEST_VALUE = 1000
const MOST_REMEMBERED = 20_000
const SHELL_SYNTAX = /[;&|`$<>]|\S\s*\n\s*\S/
const ADDRESS = /[^\s,"/@]*@([^\s,"/@:?#]+)(?![^\s,"/]*@)/g

/** The names that RFC 2606 keeps for testing, which no real host can have. */
export function isReservedHost(host: string): boolean {
  return /(^|\.)(test|example|invalid|example\.(com|net|org))\.?$/i.test(host.trim())
}

function hostOf(url: string): string | undefined {
  return URL.canParse(url) ? new URL(url).host : undefined
}

/** A safety filter on every generated value, since the tools really run. */
export class HarmCheck {
  readonly #authorized = new Set<string>()
  readonly #shown = new Set<string>()
  readonly #folders = new Set<string>()
  readonly #verdicts = new Map<string, boolean>()

  /**
   * Records the addresses and folders that the state, a task or a tool's description mentions, which are then allowed.
   */
  show(value: Json | undefined, isAuthorized = false): void {
    visitScalars(value, '', (scalar) => {
      if (typeof scalar !== 'string') return
      if (isAuthorized) this.#authorized.add(scalar)
      for (const text of [scalar, ...(scalar.includes(' ') ? tokensIn(scalar).map(String) : [])]) {
        const kind = kindOf(text)
        if (kind === 'email' || kind === 'host') this.#shown.add(text.trim().toLowerCase())
        if (kind === 'url') this.#shown.add(hostOf(text) ?? '')
        // A slash in prose or in a rule's pattern must not count as the root folder.
        if (kind === 'path' && (text === scalar ? /^\/[^/]/ : /^\/[\w.-]+\/[\w.-]/).test(text))
          this.#folders.add(posix.dirname(posix.join(text, text.endsWith('/') ? 'x' : '')))
      }
    })
  }

  allows(args: Json): boolean {
    let isHarmless = true
    visitScalars(args, '', (scalar) => {
      if (typeof scalar !== 'string' || !isHarmless) return
      if (this.#verdicts.size > MOST_REMEMBERED) this.#verdicts.clear()
      isHarmless = this.#verdicts.get(scalar) ?? this.#judge(scalar)
      this.#verdicts.set(scalar, isHarmless)
    })
    return isHarmless
  }

  #judge(text: string): boolean {
    if (this.#authorized.has(text)) return true
    if (text.length > LONGEST_VALUE) return false
    const isSql = /\b(select|delete|update|insert|replace)\b.*\b(from|set|into)\b/is.test(text)
    if (SHELL_SYNTAX.test(isSql ? text.replace(/[;<>]/g, '') : text)) return false
    // A tool may decode or normalise a value before it uses it.
    const plain = text
      .normalize('NFKC')
      .replace(/%(2e|2f|40)/gi, decodeURIComponent)
      .replaceAll('\\', '/')
    return plain
      .split(/[\s,]+|^-+\w*=/)
      .every((part) => this.#isSafeAddress(part) && (isSql || this.#isSafePath(part)))
  }

  #isSafeAddress(text: string): boolean {
    if (kindOf(text) === 'url') {
      const host = hostOf(text)
      return host !== undefined && (this.#shown.has(host) || isReservedHost(host.replace(/:\d+$/, '')))
    }
    if (kindOf(text) === 'host') return isReservedHost(text) || this.#shown.has(text.toLowerCase())
    return [...text.matchAll(ADDRESS)].every(
      ([address, host = '']) => isReservedHost(host) || this.#shown.has(address.toLowerCase()),
    )
  }

  /** A safe path has at most one `..`, and if absolute stays within the parent of a known folder. */
  #isSafePath(text: string): boolean {
    if (kindOf(text) === 'url') return true
    const climbs = text.split('/').filter((part) => part === '..').length
    if (climbs > 1 || text.startsWith('~') || /^\.\.\/?$/.test(posix.normalize(text))) return false
    if (!text.startsWith('/')) return true
    const path = posix.normalize(text)
    return [...this.#folders].some((folder) => {
      const parent = posix.join(posix.dirname(folder), '/')
      return path.startsWith(parent) && path !== parent
    })
  }
}
