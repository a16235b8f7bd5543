import { fromCondaForge, onPath } from '../support/tools.js'
import { mariadbd, mongod, mysqld } from './database-servers.js'
import { pullDojo } from './dojo.js'
import { odooRoot } from './odoo.js'
import { postgresProgram } from './postgres.js'
import {
  adapterPython,
  node24,
  PUBLIC_SERVERS,
  pocketBase,
  python,
  recipeModules,
  sqliteVec,
  stackModules,
  stackPython,
} from './programs.js'

/** Installs every program before the first test, so that no worker waits for another's install. */
export function setup() {
  for (const install of [node24, python, adapterPython, pocketBase, sqliteVec, pullDojo]) install()
  for (const install of [stackModules, stackPython]) install()
  postgresProgram('initdb')
  onPath('chromium')
  onPath('ip', 'iproute2')
  onPath('sqlite3')
  fromCondaForge('actionlint')
  PUBLIC_SERVERS.filesystem()
  if (!process.env.LONG_RUN) return
  fromCondaForge('jq')
  for (const install of [mariadbd, mongod, mysqld, odooRoot, recipeModules]) install()
  for (const install of Object.values(PUBLIC_SERVERS)) install()
}
