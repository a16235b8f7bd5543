import { type BigIntStats, closeSync, fstatSync, openSync, readFileSync, readSync, statSync } from 'node:fs'

// Closing any descriptor of a file drops all of this process's POSIX locks on it, those of SQLite too. So a file that
// SQLite may have open is opened once, and closed only after it has been deleted.
const descriptors = new Map<string, number>()

export const identityOf = ({ dev, ino }: BigIntStats) => `${dev}:${ino}`

/** A descriptor for reading, which must not be closed. */
export function lastingDescriptor(path: string | Buffer): number {
  return descriptors.get(identityOf(statSync(path, { bigint: true }))) ?? keep(openSync(path, 'r'))
}

function keep(file: number): number {
  for (const [identity, other] of descriptors)
    if (fstatSync(other).nlink === 0 && descriptors.delete(identity)) closeSync(other)
  descriptors.set(identityOf(fstatSync(file, { bigint: true })), file)
  return file
}

/** Reads a whole file of the user's, and leaves in place the locks that their SQLite holds on it. */
export function readKeepingLocks(path: string | Buffer): Buffer {
  const kept =
    descriptors.size > 0 ? descriptors.get(identityOf(statSync(path, { bigint: true }))) : undefined
  if (kept !== undefined) {
    const bytes = Buffer.alloc(fstatSync(kept).size)
    return bytes.subarray(0, readSync(kept, bytes, 0, bytes.length, 0))
  }
  const file = openSync(path, 'r')
  let isDatabase = false
  try {
    const bytes = readFileSync(file)
    isDatabase = bytes.toString('latin1', 0, 15) === 'SQLite format 3' || String(path).endsWith('-shm')
    return bytes
  } finally {
    if (isDatabase) keep(file)
    else closeSync(file)
  }
}
