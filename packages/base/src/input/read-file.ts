import { closeSync, constants, fstatSync, openSync, readSync, statSync } from 'node:fs'
import { codeOf, messageOf, UsageError } from '../errors.ts'
import { inMiB, LIMITS } from '../limits.ts'

const PIECE_BYTES = 1 << 16
const PIPE_PATIENCE_MS = 10_000

/** The bytes read, or `undefined` if a pipe has none yet. */
function readSome(file: number, into: Buffer): number | undefined {
  try {
    return readSync(file, into)
  } catch (error) {
    if (codeOf(error) === 'EAGAIN') return undefined
    throw error
  }
}

/** A pipe or a device has no size and may never end, so the limit is on what is read. */
function readWithinLimit(file: number): Buffer {
  const stats = fstatSync(file)
  const limit = inMiB(LIMITS.fileBytes)
  if (stats.size > LIMITS.fileBytes)
    throw new Error(`it has ${inMiB(stats.size)}, and the limit is ${limit}. Split it`)
  const pieces: Buffer[] = []
  let room = Buffer.allocUnsafe(stats.size + 1)
  let total = 0
  let lastHeard = Date.now()
  for (;;) {
    const count = readSome(file, room)
    // A pipe that no writer has opened yet reads as if it had ended.
    if (count === 0 && (total > 0 || !stats.isFIFO()))
      return (pieces.length === 1 && pieces[0]) || Buffer.concat(pieces)
    if (count) {
      total += count
      if (total > LIMITS.fileBytes)
        throw new Error(`it goes on past the limit of ${limit}. Name a file that ends`)
      pieces.push(room.subarray(0, count))
      room = count < room.length ? room.subarray(count) : Buffer.allocUnsafe(PIECE_BYTES)
      lastHeard = Date.now()
    } else if (Date.now() - lastHeard > PIPE_PATIENCE_MS) {
      throw new Error(
        `it is a pipe that gave nothing for ${PIPE_PATIENCE_MS / 1000} s. Save its content to a file`,
      )
    } else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.2)
  }
}

export function readBytes(path: string): Buffer {
  try {
    const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
    try {
      return readWithinLimit(file)
    } finally {
      closeSync(file)
    }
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

export const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false
