import { isObject, type Json, wordsOf } from '@nil-bench/base'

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

/** The words of a name or a text, with abbreviations spelt out. */
export const termsOf = (name: string) => wordsOf(name).map((word) => SHORT.get(word) ?? word)

export function isSameName(a: string, b: string): boolean {
  return termsOf(a).join('') === termsOf(b).join('')
}

/** Whether one name's words are a subset of the other's, like `amount` and `amount_cents`. */
export function areAlike(a: string, b: string): boolean {
  const isPart = (part: string, whole: string) => termsOf(part).every((word) => termsOf(whole).includes(word))
  return termsOf(a).length > 0 && termsOf(b).length > 0 && (isSameName(a, b) || isPart(a, b) || isPart(b, a))
}

/** Whether a name or text mentions a target: `lead_id` and "Close the lead" both mention `crm_leads`. */
export function mentions(text: string, target: string): boolean {
  return termsOf(text).includes(termsOf(target).at(-1) ?? '')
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
