import { isUtf8 } from 'node:buffer'

/** Decodes UTF-8 and loses nothing: a byte that is not valid becomes a lone surrogate, as in Python's `surrogateescape`. */
export function decodeText(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString()
  const parts: string[] = []
  let start = 0
  for (let at = 0; at < bytes.length; ) {
    const byte = bytes.readUInt8(at)
    const length = byte < 0xc0 ? 1 : byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4
    if (byte < 0x80 || isUtf8(bytes.subarray(at, at + length))) at += length
    else {
      parts.push(bytes.toString('utf8', start, at), String.fromCharCode(0xdc00 + byte))
      start = ++at
    }
  }
  return parts.join('') + bytes.toString('utf8', start)
}
