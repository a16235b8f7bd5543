import { isObject, type Json } from '@nil-bench/base'

// A curated verb does not say which argument goes where, so names are one of the clues.

const SHORT = new Map(
  Object.entries({
    qty: 'quantity',
    amt: 'amount',
    desc: 'description',
    addr: 'address',
    msg: 'message',
    tel: 'phone',
  }),
)

const singular = (word: string) => word.replace(/ies$/, 'y').replace(/(?<=ss|x|ch|sh)es$|(?<=..[^s])s$/, '')

/** The words of a name or a text, in lower case and in the singular. */
export function wordsOf(name: string): string[] {
  const spaced = name.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase()
  return (spaced.match(/[\p{L}\p{N}]+/gu) ?? []).map(singular).map((word) => SHORT.get(word) ?? word)
}

export function isSameName(a: string, b: string): boolean {
  return wordsOf(a).join('') === wordsOf(b).join('')
}

/** Whether one name's words are a subset of the other's, like `amount` and `amount_cents`. */
export function areAlike(a: string, b: string): boolean {
  const isPart = (part: string, whole: string) => wordsOf(part).every((word) => wordsOf(whole).includes(word))
  return wordsOf(a).length > 0 && wordsOf(b).length > 0 && (isSameName(a, b) || isPart(a, b) || isPart(b, a))
}

/** Whether a name or text mentions a target: `lead_id` and "Close the lead" both mention `crm_leads`. */
export function mentions(text: string, target: string): boolean {
  return wordsOf(text).includes(wordsOf(target).at(-1) ?? '')
}

export function isIdName(name: string): boolean {
  return ['id', 'ids', 'uuid', 'pk'].includes(wordsOf(name).at(-1) ?? '')
}

/** A JSON scalar. `name` is the nearest key above it. */
export interface Leaf {
  path: string
  name: string
  value: string | number | boolean | null
}

/** The same JSON with each leaf replaced. */
export function mapLeaves(json: Json, change: (leaf: Leaf) => Json, path = '', name = ''): Json {
  const below = (key: string | number) => (path ? `${path}.${key}` : String(key))
  if (Array.isArray(json)) return json.map((item, i) => mapLeaves(item, change, below(i), name))
  if (!isObject(json)) return change({ path, name, value: json })
  return Object.fromEntries(
    Object.entries(json).map(([key, item]) => [key, mapLeaves(item, change, below(key), key)]),
  )
}

export function leavesOf(json: Json | undefined): Leaf[] {
  const leaves: Leaf[] = []
  if (json !== undefined) mapLeaves(json, (leaf) => leaves.push(leaf))
  return leaves
}
