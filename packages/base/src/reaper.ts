import type { Socket } from 'node:net'
import spawn from 'cross-spawn'
import { lazy } from './collections.ts'
import { HELPER_VARIABLE } from './remote.ts'

/** Its stdin closes when this process ends, even by kill -9. It then kills the children and removes the folders. */
const REAPER = `
const left = new Set()
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {})
require('node:readline').createInterface({ input: process.stdin })
  .on('line', (line) => left[line[0] === '+' ? 'add' : 'delete'](JSON.parse(line.slice(1))))
  .on('close', () => {
    for (const item of [...left].sort((a, b) => (typeof a === 'string') - (typeof b === 'string'))) {
      try {
        if (typeof item === 'string') require('node:fs').rmSync(item, { recursive: true, force: true, maxRetries: 5 })
        else if (process.platform !== 'win32') process.kill(-item, 'SIGKILL')
        else require('node:child_process').spawnSync('taskkill', ['/pid', String(item), '/t', '/f'])
      } catch {}
    }
  })`

const reaper = lazy(() => {
  const child = spawn(process.execPath, ['-e', REAPER], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    windowsHide: true,
    env: { ...process.env, NODE_OPTIONS: '', [HELPER_VARIABLE]: '1' },
  })
  child.unref()
  return (child.stdin as Socket).unref().on('error', () => {})
})

/** Has a process group killed, or a folder removed, when this process ends. Returns a function that cancels it. */
export function reapAtExit(pidOrFolder: number | string): () => void {
  const tell = (sign: string) => void reaper().write(`${sign}${JSON.stringify(pidOrFolder)}\n`)
  tell('+')
  return () => tell('-')
}
