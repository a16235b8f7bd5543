import { isObject, type Json, tryParseJson } from '@nil-bench/base'

/** What an MCP tool's result says: its text, as data where that is JSON. Any other value stays as it is. */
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
  if (text === '') return value.structuredContent ?? text
  return (/^\s*[[{]/.test(text) ? tryParseJson(text) : undefined) ?? text
}
