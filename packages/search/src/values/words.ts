import {
  isIdName,
  isObject,
  type Json,
  jsonIn,
  nounOf,
  remembering,
  type Scalar,
  wordsOf,
} from '@nil-bench/base'

export type { Scalar }
export type Kind = 'email' | 'url' | 'host' | 'path' | 'date' | 'sql' | 'number' | 'text' | 'word'

const HANDLE = /^(token|code|ref|reference|key|number|no|sku|slug|handle|nonce)$/

/** Whether a value with this name stands for a record: an id, or a token, a code or the like. */
export const isHandleName = remembering((name: string) => isIdName(name) || HANDLE.test(nounOf(name)))

const PATTERNS: [Kind, RegExp][] = [
  ['email', /^\s*[^\s@/]+@[^\s@]+\s*$/],
  ['url', /^\s*[a-z][a-z\d+]*:\/\//i],
  ['date', /^\d{4}-\d\d-\d\d/],
  ['number', /^\s*-?\d+(\.\d+)?\s*$/],
  [
    'sql',
    /^\s*(select\s.*\bfrom\b|select\s+\d|with\s+\w+\s+as\b|insert\s+into\b|update\s+\w+\s+set\b|delete\s+from\b)/is,
  ],
  ['host', /^([a-z\d-]+\.)+(test|example|invalid|com|net|org|io|dev|internal)$/i],
  ['text', /\S\s+\S/],
  ['path', /\/|^\.\w|\w\.[a-z]{1,5}$/i],
]

export const kindOf = remembering((value: Scalar): Kind => {
  if (typeof value === 'number') return 'number'
  return PATTERNS.find(([, pattern]) => pattern.test(value))?.[0] ?? 'word'
})

/** The pattern shared by a series of ids, such as `ord-` for `ord-17`. Returns undefined for a plain word. */
export const seriesOf = remembering((value: Scalar): string | undefined => {
  if (typeof value === 'number' || !/\d|^[a-z]+_/i.test(value)) return undefined
  if (/^[\da-f-]{16,}$/i.test(value)) return 'hex'
  return /^[a-z#]+[_-]/i.exec(value)?.[0] ?? value.replace(/\d+/g, '0')
})

const KINDS_BY_NAME: [Kind, RegExp][] = [
  ['email', /\b(e?mail|to|b?cc|recipient|attendee|invitee|guest|reply|forward|notify|sender|address)\b/],
  ['url', /\b(ur[li]|webhook|endpoint|callback|href|link)\b/],
  ['host', /\b(host|hostname|domain)\b/],
  ['path', /\b(path|file|filename|dir|directory|folder|src|source|dest|destination)\b/],
  ['date', /\b(date|day|time|start|end|until|due|at|when|expire)\b/],
  ['sql', /\b(sql|statement)\b/],
  ['number', /\b(amount|cent|price|total|quantity|qty|count|percent|sum|limit)\b/],
  ['text', /\b(body|text|note|subject|reason|message|comment|description|content|title|memo|summary)\b/],
]

export const kindsNamedBy = remembering((text: string): readonly Kind[] => {
  const words = wordsOf(text).join(' ')
  return KINDS_BY_NAME.flatMap(([kind, pattern]) => (pattern.test(words) ? kind : []))
})

/** Whether an argument is prose that a model would word in its own way. */
export function isFreeText(name: string, value: Json | undefined): boolean {
  return typeof value === 'string' && !isHandleName(name) && kindsNamedBy(name).at(-1) === 'text'
}

const TOKEN = /["'`]([^"'`\s]{1,60})["'`]|(?<![\w.])\d{1,3}(?:,\d{3})+(?![\w,])|[\w.+/#:@-]*[\w/]/g

export const quotedIn = remembering((text: string): readonly string[] =>
  [...text.slice(0, 2000).matchAll(TOKEN)].flatMap(([, quoted]) => quoted ?? []),
)

/** The parts of a sentence that could be arguments: numbers, ids, addresses, paths, flags and quoted words. */
export const tokensIn = remembering((text: string): readonly Scalar[] => {
  return [...text.slice(0, 2000).matchAll(TOKEN)].flatMap(([token, quoted]): Scalar | [] => {
    if (quoted) return quoted
    const number = Number(token.replaceAll(',', ''))
    if (/^\d/.test(token) && Number.isFinite(number)) return number
    return /[\d@/_]|\.\w|^--/.test(token) ? token : []
  })
})

/** Calls `visit` with each string and number in a value, and its nearest key. Strings that hold JSON are parsed. */
export function visitScalars(
  value: Json | undefined,
  name: string,
  visit: (scalar: Scalar, name: string) => void,
): void {
  if (typeof value === 'number') visit(value, name)
  else if (typeof value === 'string') {
    const inner = jsonIn(value)
    if (inner === undefined) visit(value, name)
    else visitScalars(inner, name, visit)
  } else if (Array.isArray(value)) for (const item of value) visitScalars(item, name, visit)
  else if (isObject(value)) for (const key of Object.keys(value)) visitScalars(value[key], key, visit)
}

export function textsIn(value: Json | undefined): string[] {
  const texts: string[] = []
  visitScalars(value, '', (scalar) => texts.push(String(scalar)))
  return texts
}
