import { build } from 'tsdown'
import { APPS } from '../../fixtures/apps/index.js'
import { median, printMachine } from './measure.js'
import { plainFastCheck } from './plain-fast-check.js'

// SEEDS=10 repeats the search of each planted bug on that many seeds, and SOUND_SEEDS that of each sound app.
const seedsOf = (name) => Array.from({ length: Number(process.env[name] ?? 1) }, (_, i) => i + 1)

await build({
  config: false,
  entry: 'tests/support/apps.js',
  outDir: '.cache/bench',
  fixedExtension: false,
  logLevel: 'error',
})
const { searchOf } = await import('../../.cache/bench/apps.js')

const buggy = Object.entries(APPS).flatMap(([name, { app, bugs }]) =>
  Object.keys(bugs).map((bug) => ({ name: `${name}/${bug}`, definition: app(bug) })),
)

function printFound(label, times) {
  const found = times.filter((ms) => ms !== undefined)
  console.log(
    `${label.padEnd(28)} ${found.length} of ${times.length} found; median ${median(found).toFixed(0)} ms to the first leak`,
  )
}

printMachine()
for (const seed of seedsOf('SEEDS')) {
  const times = []
  for (const { name, definition } of buggy) {
    const { leaks, firstLeakMs } = await searchOf(definition, { seed, stopAt: 4 })
    const length = leaks[0]?.batches.flat().length
    if (!(length <= 4)) console.log(`  ${name}: ${length ? `${length} calls` : 'missed'}`)
    times.push(length <= 4 ? firstLeakMs : undefined)
  }
  printFound(`nil-bench, seed ${seed}`, times)
}
const plain = []
for (const { definition } of buggy) plain.push(await plainFastCheck(definition, 1))
printFound('plain fast-check, 2,000 runs', plain)

for (const [name, { app }] of Object.entries(APPS)) {
  const runs = []
  for (const seed of seedsOf('SOUND_SEEDS')) runs.push(await searchOf(app(), { seed }))
  const [{ ms, calls, sequences }] = runs
  const alarms = runs.filter(({ leaks, failure }) => leaks.length > 0 || failure).length
  console.log(
    `sound ${name.padEnd(10)} ${(ms / 1000).toFixed(1)} s, ${sequences} sequences, ${((calls / ms) * 1000).toFixed(0)} calls/s; a finding on ${alarms} of ${runs.length} seeds`,
  )
}

const scaled = []
for (const sequences of [1000, 10_000]) {
  const { app } = APPS.support
  let [opens, heap] = [0, 0]
  function open(context) {
    // The live heap near the end, while the search still holds all that it has learnt.
    if (++opens === sequences) {
      globalThis.gc()
      heap = process.memoryUsage().heapUsed
    }
    return app().open(context)
  }
  scaled.push({ ms: (await searchOf({ ...app(), open }, { sequences })).ms, heap })
}
const [small, large] = scaled
const inMb = ({ heap }) => `${(heap / 2 ** 20).toFixed(0)} MB`
console.log(
  `ten times the budget: ${(large.ms / small.ms).toFixed(1)} times as long; heap ${inMb(small)}, then ${inMb(large)}`,
)
