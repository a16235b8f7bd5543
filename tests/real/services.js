import { join } from 'node:path'
import { closing, scratchFolder } from '../support/fixtures.js'
import { start } from '../support/project.js'
import { freePort, fromCondaForge, installed, run, TOOLS, waitFor } from '../support/tools.js'

// Debug data and frequent garbage collection only slow the build and the server.
const NO_DEBUG_DATA = ['-gcflags=all=-dwarf=false', '-ldflags=-s -w']
const RARE_COLLECTION = { GOGC: '400' }

/** A fresh PocketBase on loopback, which stops when the test ends. */
export async function startPocketBase() {
  const binary = installed('pocketbase/base', () =>
    run('go', ['install', ...NO_DEBUG_DATA, 'github.com/pocketbase/pocketbase/examples/base@v0.39.11'], {
      ...RARE_COLLECTION,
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
  const server = start(binary, ['serve', '--http', new URL(login.url).host, '--automigrate=false', ...dir], {
    env: { ...process.env, ...RARE_COLLECTION },
  })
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
  return { login, api, file: join(dir[1], 'data.db') }
}

export const python = () => fromCondaForge('python', ['python=3.12', 'pip'])

/** Python 3.12 with the published NIL adapter. */
export function adapterPython() {
  installed('python/bin/uvicorn', () =>
    run(python(), ['-m', 'pip', 'install', '-q', 'nilscript==0.3.0', 'fastapi', 'httpx', 'uvicorn']),
  )
  return python()
}
