import { isUtf8 } from 'node:buffer'
import type { IncomingMessage } from 'node:http'
import { brotliDecompressSync, gunzipSync, inflateSync } from 'node:zlib'
import { LIMITS, own } from '@nil-bench/base'

export const MAX_BODY_BYTES = LIMITS.witnessAnswerBytes

const UNPACKERS = { gzip: gunzipSync, deflate: inflateSync, br: brotliDecompressSync }

/** A body as text, to look into. One that cannot be unpacked is empty. */
export function textOf(
  { headers }: IncomingMessage,
  bytes: Buffer,
): { text: string; charset: BufferEncoding } {
  const unpack = own(UNPACKERS, headers['content-encoding']?.toLowerCase() ?? '')
  try {
    const plain = unpack ? unpack(bytes, { maxOutputLength: MAX_BODY_BYTES }) : bytes
    // Latin-1 gives any other bytes back as they were.
    const charset = isUtf8(plain) ? 'utf8' : 'latin1'
    return { text: plain.toString(charset), charset }
  } catch {
    return { text: '', charset: 'utf8' }
  }
}
