import { isObject, type Json, tryParseJson } from '@nil-bench/base'

/** Extracts an MCP tool result's text, parsed if it is JSON. Any other value is returned unchanged. */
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
