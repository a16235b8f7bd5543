// Usage: npm run bench:witness -- [wal] [journal] [postgres] [rows ...]
import { join } from 'node:path'
import { launchPostgres } from '../../tests/real/postgres.js'
import { config, createProject, REPO, start } from '../../tests/support/project.js'
import { printed, TOKENS } from '../../tests/support/served.js'
import { measure, printMachine } from './measure.js'
import { connect, seed } from './witness-backend.js'

const given = process.argv.slice(2)
const orElse = (chosen, all) => (chosen.length > 0 ? chosen : all)
const sizes = orElse(given.filter(Number).map(Number), [10, 50_000, 500_000])
const kinds = orElse(
  given.filter((word) => !Number(word)),
  ['wal', 'journal', 'postgres'],
)

/** Runs `work` with a project whose witness reads a new database of this many rows. */
async function withBackend(kind, rows, work) {
  const user = createProject()
  const server = kind === 'postgres' ? await launchPostgres() : undefined
  const location = server?.connectionString ?? user.path('crm.db')
  const db = await connect(location)
  try {
    if (kind === 'wal') await db.query('PRAGMA journal_mode = WAL')
    await seed(db, rows)
    await db.query(server ? 'VACUUM ANALYZE' : 'PRAGMA wal_checkpoint(TRUNCATE)')
    const witness = server ? `postgresWitness({ connectionString: '${location}' })` : "'crm.db'"
    const imports = "import { postgresWitness } from 'nil-bench/witness'"
    user.write('vitest.config.js', config(`{ witness: ${witness} }`, imports))
    return await work(user, location)
  } finally {
    await db.close()
    await server?.close()
    await user.remove()
  }
}

/** Runs `work` with the adapter in a process of its own. It gets a function that starts a conformance run. */
async function withAdapter(user, location, mode, work) {
  const adapter = start(process.execPath, [join(REPO, 'scripts/bench/witness-adapter.js'), location, mode])
  try {
    const [url] = await printed(adapter, /http:\S+/)
    const env = { ...TOKENS, NIL_BENCH_ADAPTER_URL: url }
    return await work((more) => user.startVitest(['run', '--project', 'conformance'], { ...env, ...more }))
  } finally {
    adapter.child.kill('SIGKILL')
    await adapter.done
  }
}

async function runOn(user, location) {
  const figures = await withAdapter(user, location, 'sound', measure)
  const { steps } = user.report().results[0].totals
  await withAdapter(user, location, 'stray', (run) => run({ NIL_BENCH_TRIALS: '1' }).done)
  // A finding with a sequence names the step, where one from the end of the run does not.
  const caught = user
    .report()
    .results[0].findings.find(({ observed, sequence }) => sequence && observed.includes('hr.employee/old-2'))
  if (!caught) process.exitCode = 1
  return { ...figures, steps, stray: caught ? `caught by ${caught.check}` : 'MISSED' }
}

printMachine()
for (const kind of kinds) {
  let first
  for (const rows of sizes) {
    const run = await withBackend(kind, rows, runOn)
    first ??= run
    const timed = (key) => `${run[key].toFixed(1)} s ${key} (${(run[key] / first[key]).toFixed(2)}x)`
    console.log(
      `${kind.padEnd(8)} ${String(rows).padStart(6)} rows  ${timed('wall')}  ${timed('cpu')}  ${run.peakMb.toFixed(0)} MB  ${run.steps} steps  stray write ${run.stray}`,
    )
  }
}
