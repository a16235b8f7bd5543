import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf } from '@nil-bench/base'

const HEARTBEAT_MS = 5000
/** After a reboot, the id of a lock's process may be another's. */
const ABANDONED_MS = 60_000
const LONGEST_RESTORE_MS = 60_000

/** Where the copies of databases, and their locks, are kept. */
export const copiesFolder = (cache: string) => join(cache, 'databases')

/** The ids of the process that holds a lock, and of the run that it works for. Empty if it has just been released. */
function holdersOf(path: string): number[] {
  try {
    const isAbandoned = Date.now() - statSync(path).mtimeMs > ABANDONED_MS
    return isAbandoned ? [Number.NaN] : readFileSync(path, 'utf8').split(' ').filter(Boolean).map(Number)
  } catch {
    return []
  }
}

function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name)
  } catch (error) {
    return codeOf(error) === 'EPERM'
  }
}

/** Waits until no other bench file or run is using a database. Returns the function that lets go of it. */
export async function takeLock(path: string, run: readonly number[]): Promise<() => void> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  for (;;) {
    try {
      writeFileSync(path, [process.pid, ...run].join(' '), { flag: 'wx' })
      break
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error
      const [holder] = holdersOf(path)
      if (holder !== undefined && !signal(holder, 0)) rmSync(path, { force: true })
      else await sleep(50)
    }
  }
  const heartbeat = setInterval(
    () => existsSync(path) && utimesSync(path, new Date(), new Date()),
    HEARTBEAT_MS,
  )
  return () => {
    clearInterval(heartbeat)
    rmSync(path, { force: true })
  }
}

/** When a run is interrupted, has its databases put back, and waits for that. An exit handler cannot await. */
export function restoreBeforeExit(cache: string): void {
  const folder = copiesFolder(cache)
  const locks = (existsSync(folder) ? readdirSync(folder) : []).filter((name) => name.endsWith('.lock'))
  const deadline = Date.now() + LONGEST_RESTORE_MS
  for (const path of locks.map((name) => join(folder, name))) {
    const [keeper, ...run] = holdersOf(path)
    if (keeper === undefined || !run.includes(process.pid) || !signal(keeper, 'SIGTERM')) continue
    while (holdersOf(path)[0] === keeper && signal(keeper, 0) && Date.now() < deadline)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)
  }
}
