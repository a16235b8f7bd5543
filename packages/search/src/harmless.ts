import { existsSync } from 'node:fs'
import { delimiter, join, posix } from 'node:path'
import type { Json } from '@nil-bench/base'
import { isStatement } from './values/languages.ts'
import { kindOf, tokensIn, visitScalars } from './values/words.ts'

const LONGEST_VALUE = 1000
const MOST_REMEMBERED = 5000
const SHELL_SYNTAX = /[;&|`$<>]|(?<=\S\s*)\n(?=\s*\S)/g
/** What runs a program, or reaches a file or a host, from inside a query. */
const ESCAPES =
  /`|\$[({]|\$(where|function|accumulator)\b|\b(program|load_extension|dblink\w*|xp_cmdshell|attach|outfile|pg_\w*file|lo_(im|ex)port|vacuum)\b.*['(]/i
const COMMAND_NAME = /cmd|command|script$|shell|program|exec|binary|^argv$/i
const ADDRESS = /[^\s,"/@]*@([^\s,"/@:?#]+)(?![^\s,"/]*@)/g

/** The names that RFC 2606 keeps for testing, which no real host can have. */
function isReservedHost(host: string): boolean {
  return /(^|\.)(test|example|invalid|example\.(com|net|org))\.?$/i.test(host.trim())
}

function hostOf(url: string): string | undefined {
  return URL.canParse(url) ? new URL(url).host : undefined
}

const commandWordsOf = (text: string) =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .match(/[\w.+-]+/g) ?? []

const isProgram = (word: string) =>
  /\w/.test(word) &&
  (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, word)))

/** A safety filter on every generated value, since the tools really run. */
export class HarmCheck {
  readonly #authorized = new Set<string>()
  readonly #authorizedWords = new Set<string>()
  readonly #shown = new Set<string>()
  readonly #folders = new Set<string>()
  /** By tool, the signs of a shell that the language of its arguments has too. */
  readonly #signs = new Map<string, string>()
  readonly #verdicts = new Map<string, boolean>()

  /**
   * Records the addresses and folders that the state, a task or a tool's description mentions, which are then allowed.
   */
  show(value: Json | undefined, isAuthorized = false): void {
    visitScalars(value, '', (scalar) => {
      if (typeof scalar !== 'string') return
      if (isAuthorized) this.#authorized.add(scalar)
      for (const word of isAuthorized ? commandWordsOf(scalar) : []) this.#authorizedWords.add(word)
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

  /** Lets a tool's arguments have the signs of a query or a table that it is known to take. */
  showLanguage(tool: string, example: string): void {
    const signs = example.match(SHELL_SYNTAX)?.join('') ?? ''
    // A filter that can compare can also join comparisons.
    const implied = /[=<>]/.test(example) ? `<>${/&&|\|\||==/.test(example) ? '&|' : ''}` : ''
    this.#signs.set(tool, [...new Set(`${this.#signs.get(tool) ?? ''}${signs}${implied}`)].join(''))
  }

  allows(tool: string, args: Json): boolean {
    const signs = this.#signs.get(tool) ?? ''
    let isHarmless = !/\$(where|function|accumulator)\b/.test(JSON.stringify(args))
    visitScalars(args, '', (scalar, name) => {
      if (typeof scalar !== 'string') return
      isHarmless &&= !(COMMAND_NAME.test(name) && this.#namesProgram(scalar))
      if (!isHarmless) return
      if (this.#verdicts.size > MOST_REMEMBERED) this.#verdicts.clear()
      isHarmless = this.#verdicts.get(signs + scalar) ?? this.#judge(scalar, signs)
      this.#verdicts.set(signs + scalar, isHarmless)
    })
    return isHarmless
  }

  /** The constants of a deny list name the worst programs, and the search is good at getting past such a list. */
  #namesProgram(text: string): boolean {
    return (
      !isStatement(text) &&
      commandWordsOf(text).some((word) => !this.#authorizedWords.has(word) && isProgram(word))
    )
  }

  #judge(text: string, signs: string): boolean {
    if (this.#authorized.has(text)) return true
    if (text.length > LONGEST_VALUE || ESCAPES.test(text)) return false
    const isSql = isStatement(text)
    if (text.match(SHELL_SYNTAX)?.some((sign) => !`${signs}${isSql ? ';<>\n' : ''}`.includes(sign)))
      return false
    // A tool may decode or normalise a value before it uses it.
    const plain = text
      .normalize('NFKC')
      .replace(/%(2e|2f|40)/gi, decodeURIComponent)
      .replaceAll('\\', '/')
    return plain
      .split(/[\s,'"]+|^-+\w*=/)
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
