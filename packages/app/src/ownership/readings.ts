import { unescape as percentDecode } from 'node:querystring'
import { own, unique } from '@nil-bench/base'

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'", nbsp: ' ' }
const LAST_CODE_POINT = 0x10ffff

const character = (code: number) => String.fromCodePoint(Math.min(code, LAST_CODE_POINT))

/** The escapes of URLs, markup and JSON. */
const unescaped = (text: string) =>
  /[%&\\]/.test(text)
    ? text
        .replace(/(%[\da-f]{2})+/gi, (code) => percentDecode(code))
        .replace(/&#(x?[\da-f]+);/gi, (_, code) => character(Number(`0${code}`) || 0))
        .replace(/&([a-z]+);/g, (all, name) => own(ENTITIES, name) ?? all)
        .replace(/\\u([\da-f]{4})/gi, (_, code) => character(Number(`0x${code}`)))
        .replace(/\\[nrt]/g, ' ')
    : text

/** Shorter runs are mostly words and numbers. */
const RUNS = [
  [/[a-z\d+/]{11,}={0,2}/gi, 'base64'],
  [/[\w-]{11,}/g, 'base64url'],
  [/[\da-f]{16,}/gi, 'hex'],
] as const

/** Bytes are taken as text if they are that throughout. A wrapped line may end inside a character. */
const isText = (decoded: string) =>
  !/[^\P{C}\t\r\n]|\ufffd/u.test(decoded.replace(/^\ufffd{1,3}|\ufffd$/g, ''))

/** A text as it stands, and as it reads once its escapes, its base64 or its hex are undone. */
export function readingsOf(text: string): string[] {
  const bare = unescaped(text)
  const decodings = RUNS.flatMap(([run, encoding]) => {
    const parts = (bare.match(run) ?? []).map((one) => Buffer.from(one, encoding).toString()).filter(isText)
    // Lines of one encoding belong together, and separate tokens do not.
    return parts.length > 1 ? [parts.join(''), ...parts] : parts
  })
  return unique([text, bare, ...decodings])
}
