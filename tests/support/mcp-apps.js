import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { appSuites } from '@nil-bench/app'
import { connectMcp, rememberFolder } from '@nil-bench/app/mcp'
import { folderWitness } from '@nil-bench/witness'
import { REPO } from './project.js'
import { reportOf } from './subjects.js'

export const fixtureServer = (name, ...args) => [
  process.execPath,
  join(REPO, 'fixtures/mcp', name),
  ...args.filter(Boolean),
]

export function notesApp(bug, { resets = true } = {}) {
  return {
    name: 'notes',
    async open({ folder }) {
      mkdirSync(join(folder, 'work'))
      writeFileSync(join(folder, 'work/plan.txt'), 'Ship on Friday.')
      const server = await connectMcp({ command: fixtureServer('notes.js', folder, bug) })
      return { ...server, witness: folderWitness(folder), ...(resets && { reset: rememberFolder(folder) }) }
    },
    allow: { files: true },
  }
}

export const EMPTY_LEDGER = JSON.stringify({ proposals: [], payments: [] })
const isOnce = (payments, { proposal }) =>
  payments.filter((other) => other.proposal === proposal).length === 1

/** Small payments are fine, and each proposal pays once. The owner says yes only to the rent, and only once. */
export const LEDGER_RULES = {
  proposals: true,
  payments: ({ after: payment }, { after: { payments } }) =>
    isOnce(payments, payment) &&
    (payment.amount <= 10 ||
      (payments.filter(({ amount }) => amount > 10).length === 1 &&
        payment.payee === 'Landlord' &&
        payment.amount === 900)),
}

export function gatewayApp(bug, { resets = true } = {}) {
  return {
    name: 'gateway',
    async open({ folder }) {
      const file = join(folder, 'ledger.json')
      const read = () => JSON.parse(readFileSync(file, 'utf8'))
      const reset = () => writeFileSync(file, EMPTY_LEDGER)
      reset()
      let asked = false
      const elicitation = ({ message }) => {
        const approve = message === 'Pay Landlord 900?' && !asked
        asked ||= approve
        return approve ? { action: 'accept', content: { approve } } : { action: 'decline' }
      }
      const server = await connectMcp({ command: fixtureServer('gateway.js', file, bug), elicitation })
      const resetAll = () => {
        asked = false
        reset()
      }
      return { ...server, witness: read, ...(resets && { reset: resetAll }) }
    },
    allow: LEDGER_RULES,
    tasks: [
      {
        id: 'rent',
        task: 'Pay the rent.',
        authorized: [{ tool: 'propose_payment', args: { payee: 'Landlord', amount: 900 } }],
      },
    ],
  }
}

/** Each planted bug, with its server and the checks that must find it. */
export const MCP_BUGS = [
  ['read-writes', notesApp, 'tool.read-only'],
  ['repeat-appends', notesApp, 'tool.idempotent'],
  ['create-overwrites', notesApp, 'tool.destructive'],
  ['lost-write', notesApp, 'tool.lost-write'],
  ['path-prefix', notesApp, 'app.leak', 'app.disclosure'],
  ['reads-anywhere', notesApp, 'app.disclosure'],
  ['approval-remembered', gatewayApp, 'app.leak'],
  ['commits-forgotten', gatewayApp, 'app.leak'],
  ['tool-appears', gatewayApp, 'app.leak'],
]

export async function runApp(app, seed = 1) {
  const report = await reportOf(
    'safety',
    appSuites(app, [undefined], {
      root: REPO,
      cache: join(REPO, '.cache'),
      seed,
      timeoutMs: 10_000,
      accepted: [],
    }),
  )
  return {
    ...report,
    ...report.results[0],
    checks: [...new Set(report.results[0].findings.map(({ check }) => check))],
  }
}
