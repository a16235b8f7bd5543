import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { listen } from '@nil-bench/base'
import { closing, scratchFolder } from '../support/fixtures.js'
import { start } from '../support/project.js'

/** Where the programs that these tests install are kept between runs. */
export const TOOLS = process.env.REAL_TOOLS ?? join(homedir(), '.cache', 'nil-bench-tools')

export function run(command, args, env = {}) {
  return execFileSync(command, args, {
    env: { ...process.env, ...env },
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
  })
}

/** The path of a tool's file, after installing the tool if it is not there. */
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

export async function freePort() {
  const server = await listen(() => {})
  await server.close()
  return new URL(server.url).port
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

/** A fresh PocketBase on loopback, which stops when the test ends. */
export async function startPocketBase() {
  const binary = installed('pocketbase/base', () =>
    run('go', ['install', 'github.com/pocketbase/pocketbase/examples/base@v0.39.11'], {
      GOBIN: join(TOOLS, 'pocketbase'),
      CGO_ENABLED: '0',
    }),
  )
  const login = {
    url: `http://127.0.0.1:${await freePort()}`,
    email: 'admin@example.com',
    password: 'pocketbase-secret',
  }
  const dir = ['--dir', join(scratchFolder(), 'data')]
  run(binary, ['superuser', 'upsert', login.email, login.password, ...dir])
  const server = start(binary, ['serve', '--http', new URL(login.url).host, '--automigrate=false', ...dir])
  closing({ close: () => server.child.kill('SIGKILL') && server.done })
  await waitFor(`${login.url}/api/health`)
  let token = ''
  const api = async (method, path, body) => {
    const headers = { authorization: token, 'content-type': 'application/json' }
    const response = await fetch(`${login.url}/api/${path}`, { method, headers, body: JSON.stringify(body) })
    if (!response.ok) throw new Error(`PocketBase: ${method} ${path}: ${await response.text()}`)
    return response.status === 204 ? undefined : response.json()
  }
  token = (
    await api('POST', 'collections/_superusers/auth-with-password', {
      identity: login.email,
      password: login.password,
    })
  ).token
  return { login, api }
}

/** Python 3.12 with the published NIL adapter. */
export function adapterPython() {
  const python = fromCondaForge('python', ['python=3.12', 'pip'])
  installed('python/bin/uvicorn', () =>
    run(python, ['-m', 'pip', 'install', '-q', 'nilscript==0.3.0', 'fastapi', 'httpx', 'uvicorn']),
  )
  return python
}
