import { execFileSync, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { homedir } from 'node:os'
import { delimiter, join } from 'node:path'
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

/** The path of a tool's file, after installing the tool if it is not there. tests/real/install.js does so first. */
export function installed(path, install) {
  mkdirSync(TOOLS, { recursive: true })
  if (!existsSync(join(TOOLS, path))) install()
  return join(TOOLS, path)
}

export function fromCondaForge(name, packages = [name]) {
  return installed(`${name}/bin/${name}`, () =>
    run('micromamba', ['create', '-y', '-q', '-p', join(TOOLS, name), '-c', 'conda-forge', ...packages]),
  )
}

export function fromDebian(...packages) {
  run('apt-get', ['update', '-qq'])
  run('apt-get', ['install', '-y', '-qq', '--no-install-recommends', ...packages], {
    DEBIAN_FRONTEND: 'noninteractive',
  })
}

/** The path of a program on PATH, after installing its Debian package if it is not there. */
export function onPath(program, debianPackage = program) {
  const find = () =>
    [...process.env.PATH.split(delimiter), '/usr/sbin']
      .map((folder) => join(folder, program))
      .find(existsSync)
  if (!find()) fromDebian(debianPackage)
  return find()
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
