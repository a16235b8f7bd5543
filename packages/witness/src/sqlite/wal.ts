// The format of the write-ahead log: https://www.sqlite.org/fileformat2.html#the_write_ahead_log
import { closeSync, openSync, readSync } from 'node:fs'

const HEADER_SIZE = 32
const FRAME_HEADER_SIZE = 24

type Checksum = readonly [number, number]

/** A position in the log. The header changes whenever the log is reset. */
export interface WalPosition {
  header: Buffer
  offset: number
  checksum: Checksum
}

export interface WalScan {
  /** The pages written since the given position; undefined if the log cannot tell. */
  pages: Set<number> | undefined
  /** The start of the last commit. All before it is visible to readers, while that one may not be yet. */
  settled: WalPosition
}

function checksumOf(frame: Buffer, [first, second]: Checksum, isLittleEndian: boolean): Checksum {
  const words = new DataView(frame.buffer, frame.byteOffset, frame.length)
  // It covers the first 8 bytes of the frame's header, and the page.
  for (let at = 0; at < frame.length; at += at === 0 ? FRAME_HEADER_SIZE : 8) {
    first = (first + words.getInt32(at, isLittleEndian) + second) | 0
    second = (second + words.getInt32(at + 4, isLittleEndian) + first) | 0
  }
  return [first, second]
}

const checksumAt = (bytes: Buffer, at: number): Checksum => [bytes.readInt32BE(at), bytes.readInt32BE(at + 4)]

function headerOf(file: number): Buffer | undefined {
  const header = Buffer.allocUnsafe(HEADER_SIZE)
  const isWhole = readSync(file, header, 0, HEADER_SIZE, 0) === HEADER_SIZE
  return isWhole && header.readUInt32BE(0) >>> 1 === 0x377f0682 >>> 1 ? header : undefined
}

function scan(file: number, from: WalPosition | undefined): WalScan | undefined {
  const header = headerOf(file)
  if (!header) return undefined
  let continues = from?.header.equals(header)
  let settled = from && continues ? from : { header, offset: HEADER_SIZE, checksum: checksumAt(header, 24) }
  let committed = settled
  let { offset, checksum } = settled
  const pages = new Set<number>()
  const frame = Buffer.allocUnsafe(FRAME_HEADER_SIZE + header.readUInt32BE(8))
  while (readSync(file, frame, 0, frame.length, offset) === frame.length) {
    checksum = checksumOf(frame, checksum, header.readUInt8(3) % 2 === 0)
    const [first, second] = checksumAt(frame, 16)
    if (first !== checksum[0] || second !== checksum[1]) {
      // After a rollback to a savepoint, some versions of SQLite commit frames with no salt or a wrong checksum.
      // So only a frame of an earlier log shows that no commit follows.
      const salt = frame.readBigUInt64BE(8)
      if (salt === 0n || salt === header.readBigUInt64BE(16)) continues = false
      break
    }
    pages.add(frame.readUInt32BE(0))
    offset += frame.length
    if (frame.readUInt32BE(4) !== 0) [settled, committed] = [committed, { header, offset, checksum }]
  }
  return headerOf(file)?.equals(header) ? { pages: continues ? pages : undefined, settled } : undefined
}

/** Reads a log from a position on. SQLite takes no lock on this file, so it is safe to close. */
export function scanWal(path: string, from: WalPosition | undefined): WalScan | undefined {
  let file: number | undefined
  try {
    file = openSync(path, 'r')
    return scan(file, from)
  } catch {
    // Without a log, every page is compared.
    return undefined
  } finally {
    if (file !== undefined) closeSync(file)
  }
}
