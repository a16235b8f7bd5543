import { randomUUID } from 'node:crypto'
import {
  closeSync,
  constants,
  ftruncateSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { dirname } from 'node:path'

/** A whole file, or its pieces in order, for content that is too large for one string. */
export type FileContent = string | Uint8Array | Iterable<string>

const PIECE_BYTES = 1 << 16

function writePieces(path: string, content: FileContent): void {
  const file = openSync(path, 'wx')
  try {
    if (typeof content === 'string' || content instanceof Uint8Array) {
      writeFileSync(file, content)
      return
    }
    let pending = ''
    for (const piece of content) {
      pending += piece
      if (pending.length < PIECE_BYTES) continue
      writeFileSync(file, pending)
      pending = ''
    }
    writeFileSync(file, pending)
  } finally {
    closeSync(file)
  }
}

/** Writes all files to temporary paths before renaming any, so that a failed write leaves the old ones intact. */
export function writeAtomically(files: Iterable<readonly [path: string, content: FileContent]>): void {
  const staged: [temporary: string, path: string][] = []
  try {
    for (const [path, content] of files) {
      mkdirSync(dirname(path), { recursive: true })
      const temporary = `${path}.${randomUUID().slice(0, 8)}.tmp`
      staged.push([temporary, path])
      writePieces(temporary, content)
    }
    for (const [temporary, path] of staged) renameSync(temporary, path)
  } catch (error) {
    for (const [temporary] of staged) rmSync(temporary, { force: true })
    throw error
  }
}

function openOrCreate(path: string): number {
  const flags = constants.O_WRONLY | constants.O_CREAT
  try {
    return openSync(path, flags)
  } catch {
    mkdirSync(dirname(path), { recursive: true })
    return openSync(path, flags)
  }
}

/** A fast, non-atomic write, for small files whose readers treat a partial file as missing. */
export function writeCheaply(path: string, content: string): void {
  const file = openOrCreate(path)
  try {
    // Truncate after writing: ext4 forces a flush when a file is truncated first and then rewritten.
    writeFileSync(file, content)
    ftruncateSync(file, Buffer.byteLength(content))
  } finally {
    closeSync(file)
  }
}
