import { mkdtempSync, rmSync } from 'node:fs'
import { connect } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { start } from '../support/project.js'
import { freePort, fromCondaForge, onPath, run } from '../support/tools.js'

const accepts = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(socket.destroy())).on('error', () =>
      resolve(false),
    )
  })

async function launch(commandFor) {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'nil-bench-server-')), await freePort()]
  const [program, ...args] = commandFor(folder, port)
  const server = start(program, args, {})
  while (!(await accepts(port))) {
    if (server.child.exitCode !== null) throw new Error(`${program} did not come up: ${server.seen.output}`)
    await sleep(100)
  }
  async function close() {
    server.child.kill('SIGKILL')
    await server.done
    rmSync(folder, { recursive: true })
  }
  return { port, close }
}

export const mariadbd = () => onPath('mariadbd', 'mariadb-server')
export const mongod = () => fromCondaForge('mongod', ['mongodb'])
export const mysqld = () => fromCondaForge('mysqld', ['mysql-server', 'mysql-client'])

const mysqlOptions = (folder) => [
  '--no-defaults',
  `--datadir=${folder}/data`,
  ...(process.getuid() === 0 ? ['--user=root'] : []),
]
const listening = (folder, port) => [
  '--bind-address=127.0.0.1',
  `--port=${port}`,
  `--socket=${folder}/socket`,
  '--innodb-flush-log-at-trx-commit=0',
]

/** Each gives a fresh server on loopback, whose root has no password. */
export const launchMariadb = () =>
  launch((folder, port) => {
    const program = mariadbd()
    run('mariadb-install-db', [
      ...mysqlOptions(folder),
      '--auth-root-authentication-method=normal',
      '--skip-test-db',
    ])
    return [program, ...mysqlOptions(folder), ...listening(folder, port)]
  })

export const launchMysql = () =>
  launch((folder, port) => {
    run(mysqld(), [...mysqlOptions(folder), '--initialize-insecure'])
    return [mysqld(), ...mysqlOptions(folder), ...listening(folder, port), '--mysqlx=0', '--sync-binlog=0']
  })

export const launchMongodb = () =>
  launch((folder, port) => [
    mongod(),
    '--dbpath',
    folder,
    '--bind_ip',
    '127.0.0.1',
    '--port',
    port,
    '--nounixsocket',
    '--quiet',
  ])
