import { join } from 'node:path'
import { closing, scratchFolder } from '../support/fixtures.js'
import { start } from '../support/project.js'
import { freePort, run, waitFor } from '../support/tools.js'
import { pocketBase, RARE_COLLECTION } from './programs.js'

/** A fresh PocketBase on loopback, which stops when the test ends. */
export async function startPocketBase() {
  const binary = pocketBase()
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
