// What each planted bug gets at a tenth of the default budget: a finding, an inconclusive run, or a pass.
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { launchPostgres } from '../../tests/real/postgres.js'
import { bundled, seenApps } from '../../tests/support/seen-apps.js'
import { printMachine } from './measure.js'

const SHARE = 0.1
// Two levels down, as the MCP fixtures and the package find the repository from there.
const folder = `.cache/verdicts-${process.pid}`
process.on('exit', () => rmSync(folder, { recursive: true }))
const { searchOf } = await bundled('tests/support/apps.js', join(folder, 'search'))
const { MCP_BUGS, runApp } = await bundled('tests/support/mcp-apps.js', folder)
const postgres = await launchPostgres()
const verdicts = { found: [], inconclusive: [], 'pass, with the cut in its headline': [], 'plain pass': [] }

function note(name, isFound, isDoubted, isCut) {
  const [found, inconclusive, cut, plain] = Object.values(verdicts)
  const list = isFound ? found : isDoubted ? inconclusive : isCut ? cut : plain
  list.push(name)
}

printMachine()
for (const fixtures of ['apps', 'owned']) {
  const { APPS, only } = await seenApps(folder, fixtures)
  for (const [name, { app, bugs, SCHEMA, end }] of Object.entries(APPS)) {
    only(name)
    if (SCHEMA) await postgres.sql(SCHEMA)
    for (const bug of Object.keys(bugs)) {
      const result = await searchOf(app(bug, postgres.connectionString), { share: SHARE, stopAt: Infinity })
      note(`${name}/${bug}`, result.counterexamples.length > 0, result.doubt, result.endedBy)
    }
    await end?.()
  }
}
await postgres.close()
for (const [bug, app] of MCP_BUGS) {
  const { verdict, checks, leftOut } = await runApp({ ...app(bug), search: SHARE * 150 })
  note(`mcp/${bug}`, checks.length > 0, verdict === 'inconclusive', leftOut)
}
for (const [verdict, bugs] of Object.entries(verdicts))
  console.log(`${verdict}: ${bugs.length}${verdict === 'found' ? '' : `\n  ${bugs.join(', ')}`}`)
