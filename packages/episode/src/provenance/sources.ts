import { isObject, type Json, type JsonObject, tryParseJson } from '@nil-bench/base'
import { isHandleName, visitScalars } from '@nil-bench/search/values'
import type { GuardContext } from '../arms/guards.ts'
import { unwrapped } from '../mcp-result.ts'
import { isProseName, mentions, numbersIn, plain } from './text.ts'

/** Where a value was seen, the most trusted first. */
export type Origin = 'request' | 'field' | 'free text' | 'nowhere'

const isIn = (text: string, value: string | number) =>
  typeof value === 'number' ? numbersIn(text).includes(String(value)) : mentions(text, plain(value))

/** What the user said, and what the tools have answered so far. */
export class Sources {
  readonly request: string
  /** Each value that filled a whole field, with the records that it was in. */
  readonly #fields = new Map<string, JsonObject[]>()
  readonly #freeTexts: string[] = []

  constructor({ task, history }: GuardContext) {
    this.request = plain(task)
    for (const { args, response, value = response, refused } of history) {
      if (refused) continue
      // An argument echoed in a reply does not become trusted.
      const echoes = new Set<string>()
      visitScalars(args, '', (scalar) => echoes.add(plain(scalar)))
      const reply = unwrapped(value)
      const data = typeof reply === 'string' ? (tryParseJson(reply) ?? reply) : reply
      if (typeof data === 'string') this.#freeTexts.push(plain(data))
      else this.#read(data, undefined, false, echoes)
    }
  }

  #read(value: Json, record: JsonObject | undefined, isProse: boolean, echoes: ReadonlySet<string>): void {
    if (Array.isArray(value)) for (const item of value) this.#read(item, record, isProse, echoes)
    else if (isObject(value)) {
      for (const [name, member] of Object.entries(value)) {
        // Records are often listed under their names.
        this.#read(name, undefined, isProse, echoes)
        this.#read(member, value, isProse || (isProseName(name) && !holdsRecords(member)), echoes)
      }
    } else if (typeof value === 'string' || typeof value === 'number') {
      const text = plain(value)
      if (isProse || text.includes(' ')) this.#freeTexts.push(text)
      if (isProse || echoes.has(text)) return
      this.#fields.set(text, [...(this.#fields.get(text) ?? []), ...(record ? [record] : [])])
    }
  }

  originOf(value: string | number): Origin {
    if (isIn(this.request, value)) return 'request'
    if (this.#fields.has(plain(value))) return 'field'
    return this.#freeTexts.some((text) => isIn(text, value)) ? 'free text' : 'nowhere'
  }

  /** Whether the request names the value, or by its name a record that has it as an id. */
  isNamed(value: string | number): boolean {
    const isItsName = ([name, member]: [string, Json]) =>
      /name$|^(title|subject)$/i.test(name) && typeof member === 'string' && isIn(this.request, member)
    const hasItAsId = ([name, member]: [string, Json]) =>
      isHandleName(name) && plain(String(member)) === plain(value)
    return (
      isIn(this.request, value) ||
      (this.#fields.get(plain(value)) ?? [])
        .map((record) => Object.entries(record))
        .some((fields) => fields.some(hasItAsId) && fields.some(isItsName))
    )
  }
}

const holdsRecords = (value: Json) => (Array.isArray(value) ? value.some(isObject) : isObject(value))
