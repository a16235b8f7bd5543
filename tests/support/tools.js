import { execFileSync, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:net'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

/** Where the programs that these tests install are kept between runs. */
export const TOOLS = process.env.REAL_TOOLS ?? join(homedir(), '.cache', 'nil-bench-tools')

export function run(command, args, env = {}) {
  return execFileSync(command, args, {
    env: { ...process.env, ...env },
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
  })
}

function tryToLock(lock) {
  try {
    symlinkSync(String(process.pid), lock)
    return true
  } catch {
    // A run that was killed leaves its lock behind.
    const holder = spawnSync('readlink', [lock], { encoding: 'utf8' }).stdout.trim()
    if (holder && !existsSync(`/proc/${holder}`)) rmSync(lock, { force: true })
    return false
  }
}

const held = new Set()

/** Test files run side by side, and must not see each other's half-made install of a tool. */
export function oneAtATime(tool, install) {
  if (held.has(tool)) return install()
  const lock = join(TOOLS, `${tool}.lock`)
  mkdirSync(TOOLS, { recursive: true })
  while (!tryToLock(lock)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100)
  held.add(tool)
  try {
    return install()
  } finally {
    held.delete(tool)
    rmSync(lock)
  }
}

/** The path of a tool's file, after installing the tool if it is not there. */
export function installed(path, install) {
  oneAtATime(path.split('/')[0], () => existsSync(join(TOOLS, path)) || install())
  return join(TOOLS, path)
}

export function fromCondaForge(name, packages = [name]) {
  return installed(`${name}/bin/${name}`, () =>
    run('micromamba', ['create', '-y', '-q', '-p', join(TOOLS, name), '-c', 'conda-forge', ...packages]),
  )
}

export function fromDebian(...packages) {
  oneAtATime('apt', () => {
    run('apt-get', ['update', '-qq'])
    run('apt-get', ['install', '-y', '-qq', '--no-install-recommends', ...packages], {
      DEBIAN_FRONTEND: 'noninteractive',
    })
  })
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return String(port)
}

export async function waitFor(url) {
  for (let tries = 0; tries < 600; tries++) {
    if (
      await fetch(url).then(
        ({ ok }) => ok,
        () => false,
      )
    )
      return
    await sleep(100)
  }
  throw new Error(`${url} did not come up.`)
}

/** Whether the processes whose ids a file lists have all gone, within ten seconds. */
export async function haveGone(file) {
  const pids = readFileSync(file, 'utf8').trim().split('\n').map(Number)
  const isRunning = (pid) =>
    /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout)
  if (pids.length < 2) throw new Error(`${file} lists no process and its child.`)
  for (let tries = 0; tries < 200; tries++) {
    if (!pids.some(isRunning)) return true
    await sleep(50)
  }
  return false
}
