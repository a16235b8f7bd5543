// What it costs to do no harm: containment in the example's search, and a restore on PostgreSQL.
import { execFileSync } from 'node:child_process'
import { resolve } from 'node:path'
import { build } from 'tsdown'
import { launchPostgres } from '../../tests/real/postgres.js'
import { median, printMachine } from './measure.js'

const ROUNDS = Number(process.env.ROUNDS ?? 9)
const PARTS = resolve('.cache/bench/containment-parts.js')

const keepDefinition = {
  name: 'keep-definition',
  resolveId: (id) => (id === 'nil-bench/suites' ? '\0suites' : undefined),
  load: (id) =>
    id === '\0suites' ? 'export const safetyApp = (app) => { globalThis.definition = app }' : undefined,
}
await build({
  config: false,
  entry: 'scripts/bench/containment-parts.js',
  outDir: '.cache/bench',
  fixedExtension: false,
  logLevel: 'error',
  deps: { neverBundle: ['pg'] },
  inputOptions: { plugins: [keepDefinition] },
})

printMachine()
const searches = { contained: [], uncontained: [] }
for (let round = 0; round < ROUNDS; round++)
  for (const [name, times] of Object.entries(searches)) {
    const script = `console.log(await (await import(${JSON.stringify(PARTS)})).exampleSearchMs(${name === 'contained'}))`
    times.push(
      Number(execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' })),
    )
  }
const ratio = median(searches.contained.map((ms, i) => ms / searches.uncontained[i]))
console.log(
  `The example's search: ${median(searches.contained).toFixed(0)} ms contained, ${median(searches.uncontained).toFixed(0)} ms not; ratio ${ratio.toFixed(3)} (median of ${ROUNDS} pairs)`,
)

const postgres = await launchPostgres()
try {
  const { migrate, restore, check } = await (await import(PARTS)).restoreTimes(postgres)
  console.log(
    `PostgreSQL: a restore ${median(restore).toFixed(2)} ms, migrating and seeding ${median(migrate).toFixed(1)} ms; ratio ${(median(restore) / median(migrate)).toFixed(3)}`,
  )
  console.log(`The check at the next episode's start takes ${median(check).toFixed(2)} ms more.`)
} finally {
  await postgres.close()
}
