import { isObject, type Json, jsonIn, sameJson } from '@nil-bench/base'

/** Where a result has both a text and structured content that says more, the name of the text beside it. */
export const TEXT = '(text)'

/** What an MCP tool's result says: its text, parsed if it is JSON, and its structured content. Any other value is unchanged. */
export function unwrapped(value: Json): Json {
  if (!isObject(value) || !Array.isArray(value.content)) return value
  const parts = value.content
  if (!parts.every((part) => isObject(part) && typeof part.type === 'string')) return value
  const text = parts
    .map((part) => {
      const { type, text, resource, uri } = Object(part)
      return text ?? resource?.text ?? uri ?? `[${type}]`
    })
    .join('\n')
  const { structuredContent: data } = value
  if (text === '') return data ?? text
  const said = jsonIn(text) ?? text
  return isObject(data) &&
    !sameJson(data, said) &&
    !Object.values(data).every((one) => sameJson(one, said) || one === text)
    ? { ...data, [TEXT]: said }
    : said
}
