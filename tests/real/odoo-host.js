// Starts PostgreSQL and Odoo 14 on a fresh database, and runs a command beside them. Start it under `unshare -nm`,
// where there is only loopback: Odoo's modules call Odoo's own hosts.
import { existsSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { start } from '../support/project.js'
import { onPath, run, TOOLS, waitFor } from '../support/tools.js'
import { odooRoot } from './odoo.js'
import { launchPostgres, postgresProgram } from './postgres.js'

const [command, ...args] = process.argv.slice(2)
const [root, dump] = [odooRoot(), join(TOOLS, 'odoo.dump')]
run(onPath('ip', 'iproute2'), ['link', 'set', 'lo', 'up'])
run('mount', ['-t', 'proc', 'proc', join(root, 'proc')])
const postgres = await launchPostgres()
await postgres.sql("CREATE ROLE odoo LOGIN CREATEDB PASSWORD 'odoo-secret'")
await postgres.sql('CREATE DATABASE crm OWNER odoo')
const [asOdoo, asOwner] = [postgres.urlOf('odoo', 'odoo-secret'), postgres.connectionString].map((url) =>
  url.replace(/postgres$/, 'crm'),
)
const settings = `-c /dev/null -D /var/lib/odoo --db_host 127.0.0.1 --db_port ${new URL(asOdoo).port} -r odoo -w odoo-secret -d crm --http-interface 127.0.0.1 --max-cron-threads 0 --log-level warn`
const odoo = (more = '') => ['--userspec=odoo:odoo', root, 'odoo', ...`${settings} ${more}`.trim().split(' ')]

let server
try {
  if (existsSync(dump)) run(postgresProgram('pg_restore'), ['-d', asOwner, dump])
  else {
    // With no chart of accounts there is no journal, and so nobody could make a payment.
    run('chroot', odoo('-i crm,account,hr,l10n_generic_coa --without-demo=all --stop-after-init'))
    run(postgresProgram('pg_dump'), ['-Fc', '-f', `${dump}.part`, asOwner])
    renameSync(`${dump}.part`, dump)
  }
  server = start('chroot', odoo(), { stdio: 'ignore' })
  await waitFor('http://127.0.0.1:8069/web/database/selector')
  const env = { ...process.env, ODOO_DATABASE_URL: asOwner }
  process.exitCode = (await start(command, args, { stdio: 'inherit', env }).done).code
} finally {
  server?.child.kill('SIGKILL')
  await server?.done
  await postgres.close()
}
