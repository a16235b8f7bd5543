import { execFileSync } from 'node:child_process'
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import pg from 'pg'
import { start } from '../support/project.js'
import { freePort, fromDebian, run } from '../support/tools.js'

const VERSIONS = '/usr/lib/postgresql'
const PASSWORD = 'postgres-secret'

function newestBinaries() {
  return (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
    .sort((a, b) => b - a)
    .map((version) => join(VERSIONS, version, 'bin'))
    .find((folder) => existsSync(join(folder, 'initdb')))
}

async function connect(connectionString, server) {
  for (let tries = 0; tries < 600 && server.child.exitCode === null; tries++) {
    const client = new pg.Client({ connectionString })
    try {
      await client.connect()
      return client
    } catch {
      await sleep(100)
    }
  }
  throw new Error(`PostgreSQL did not come up: ${server.seen.output}`)
}

export function postgresProgram(name) {
  if (!newestBinaries()) fromDebian('postgresql')
  return join(newestBinaries(), name)
}

/** A fresh PostgreSQL on loopback. */
export async function launchPostgres() {
  const options = { cwd: mkdtempSync(join(tmpdir(), 'nil-bench-postgres-')) }
  writeFileSync(join(options.cwd, 'password'), PASSWORD)
  // PostgreSQL refuses to run as root.
  if (process.getuid() === 0) {
    const [uid, gid] = ['-u', '-g'].map((flag) => Number(run('id', [flag, 'postgres'])))
    for (const name of ['.', 'password']) chownSync(join(options.cwd, name), uid, gid)
    Object.assign(options, { uid, gid })
  }
  const setup = '-D data -U postgres -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync'
  execFileSync(postgresProgram('initdb'), setup.split(' '), { ...options, stdio: 'pipe' })
  const port = await freePort()
  const server = start(
    postgresProgram('postgres'),
    ['-D', 'data', '-h', '127.0.0.1', '-p', port, '-k', '', '-F'],
    options,
  )
  async function stop() {
    server.child.kill('SIGINT')
    await server.done
    rmSync(options.cwd, { recursive: true })
  }
  const urlOf = (user, password) => `postgres://${user}:${password}@127.0.0.1:${port}/postgres`
  const connectionString = urlOf('postgres', PASSWORD)
  const client = await connect(connectionString, server).catch((error) =>
    stop().then(() => Promise.reject(error)),
  )
  return {
    connectionString,
    urlOf,
    sql: (text) => client.query(text),
    close: () => client.end().finally(stop),
  }
}
