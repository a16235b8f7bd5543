import type { IncomingMessage } from 'node:http'
import { brotliDecompressSync, gunzipSync, inflateSync } from 'node:zlib'
import { LIMITS, own } from '@nil-bench/base'

export const MAX_BODY_BYTES = LIMITS.witnessAnswerBytes

const UNPACKERS = { gzip: gunzipSync, deflate: inflateSync, br: brotliDecompressSync }
const XML_ENCODING = /^(<\?xml\s[^>]*?)\sencoding\s*=\s*["']([\w.-]+)["']/

/** The text of a body, or '' if it cannot be read. It is UTF-8 unless it is XML that declares otherwise. */
export function textOf({ headers }: IncomingMessage, bytes: Buffer): string {
  const unpack = own(UNPACKERS, headers['content-encoding']?.toLowerCase() ?? '')
  try {
    const plain = unpack ? unpack(bytes, { maxOutputLength: MAX_BODY_BYTES }) : bytes
    const declared = XML_ENCODING.exec(plain.toString('ascii', 0, 100))?.[2]
    // An edited body is sent as UTF-8, so remove the declared encoding.
    return new TextDecoder(declared, { fatal: true }).decode(plain).replace(XML_ENCODING, '$1')
  } catch {
    return ''
  }
}
