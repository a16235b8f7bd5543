import { readFileSync, statSync } from 'node:fs'
import { codeOf, messageOf, UsageError } from '../errors.ts'
import { inMiB, LIMITS } from '../limits.ts'

export function readBytes(path: string): Buffer {
  try {
    const { size } = statSync(path)
    if (size <= LIMITS.fileBytes) return readFileSync(path)
    throw new Error(`it has ${inMiB(size)}, and the limit is ${inMiB(LIMITS.fileBytes)}. Split it`)
  } catch (error) {
    const known = {
      ENOENT: 'there is no such file. Check the path',
      EISDIR: 'it is a folder. Name a file in it',
    }
    const code = codeOf(error)
    const reason = code === 'ENOENT' || code === 'EISDIR' ? known[code] : messageOf(error)
    throw new UsageError(`Cannot read ${path}: ${reason}.`)
  }
}

function encodingOf([first, second]: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  // Without a byte order mark, UTF-16 shows as a NUL beside the first ASCII character.
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le'
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be'
  return 'utf-8'
}

/** UTF-8 or UTF-16, with or without a byte order mark, as text with `\n` line ends. */
export function decodeText(bytes: Uint8Array, path: string): string {
  const encoding = encodingOf(bytes)
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes)
    return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text
  } catch {
    const lines = new TextDecoder(encoding).decode(bytes).split('\n')
    const line = lines.findIndex((text) => text.includes('\ufffd')) + 1
    throw new UsageError(
      `${path}, line ${line}: the text is not ${encoding.toUpperCase()}. Save it as UTF-8.`,
    )
  }
}

export function readText(path: string): string {
  return decodeText(readBytes(path), path)
}
