import { rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { launchPostgres } from '../../tests/real/postgres.js'
import { bundled, seenApps } from '../../tests/support/seen-apps.js'
import { counted } from './counted.js'
import { jazzer } from './jazzer.js'
import { median, printMachine } from './measure.js'
import { plainFastCheck } from './plain-fast-check.js'

// PARTS picks among these. SEEDS and SOUND_SEEDS are numbers of seeds, and SHARE is the share of the default budget
// that a sound app gets. SOUND picks among the sound apps. WITHOUT names feedbacks and mutators, or is `all`, and each
// is left out in a run of its own, on the bugs that the whole search found. BESIDE is the path of another checkout,
// whose search runs too.
const {
  PARTS = 'small,large,own,plain,jazzer,sound,owned,heap',
  WITHOUT,
  BESIDE,
  SOUND,
  SHARE = 1,
} = process.env
const has = (part) => PARTS.split(',').includes(part)
/** `10` is the seeds from 1 to 10, and `11-20` those ten. */
function seedsOf(name) {
  const [last, first = 1] = (process.env[name] ?? '1').split('-').map(Number).reverse()
  return Array.from({ length: last - first + 1 }, (_, i) => first + i)
}

const folder = `.cache/bench/${process.pid}`
process.on('exit', () => rmSync(folder, { recursive: true }))
const { APPS, SMALL_APPS, LARGE_APPS, only } = await seenApps(folder)
const searchIn = (checkout, name) => bundled(resolve(checkout, 'tests/support/apps.js'), join(folder, name))
const { searchOf, PARTS_OF_THE_SEARCH } = await searchIn('.', 'own')

const contenders = (has('own') ? seedsOf('SEEDS') : []).map((seed) => [
  `nil-bench, seed ${seed}`,
  (app) => searchOf(app, { seed, stopAt: 99 }),
])
for (const name of WITHOUT === 'all' ? PARTS_OF_THE_SEARCH : (WITHOUT?.split(',') ?? []))
  contenders.push([`without ${name}`, (app) => searchOf(app, { stopAt: 99, without: [name] })])
if (BESIDE) {
  const { searchOf: other } = await searchIn(BESIDE, 'beside')
  contenders.push(['the other checkout', (app) => other(app, { stopAt: 99 })])
}
if (has('plain')) contenders.push(['plain fast-check', plainFastCheck])
if (has('jazzer'))
  contenders.push(['Jazzer.js', (_, tally, ...bug) => Object.assign(tally, jazzer(folder, ...bug))])

/** A miss takes the whole budget, and leaving out a part would seldom find it. */
let hopeless = []

async function printScore(label, apps, search) {
  const [firsts, missed] = [[], []]
  for (const [name, { app, bugs }] of Object.entries(apps))
    for (const bug of Object.keys(bugs)) {
      only(name)
      const { definition, tally } = counted(app(bug))
      if (!(label.includes('without') && hopeless.includes(bug))) await search(definition, tally, name, bug)
      if (tally.first) firsts.push(tally.first)
      else missed.push(bug)
    }
  if (label.endsWith('seed 1')) hopeless = missed
  const [calls, ms] = ['calls', 'ms'].map((key) => median(firsts.map((first) => first[key])).toFixed(0))
  console.log(
    `${label}: ${firsts.length} of ${firsts.length + missed.length} found; median ${calls} calls and ${ms} ms to the first leak; missed ${missed.join(', ') || 'none'}`,
  )
}

printMachine()
for (const [part, apps] of Object.entries({ small: SMALL_APPS, large: LARGE_APPS }))
  for (const [label, search] of has(part) ? contenders : [])
    await printScore(`${part} apps, ${label}`, apps, search)

async function printAlarms(name, definition) {
  if (SOUND && !SOUND.split(',').includes(name)) return
  const runs = []
  for (const seed of seedsOf('SOUND_SEEDS')) {
    const { ms, calls, counterexamples, failure } = await searchOf(definition(), {
      seed,
      share: Number(SHARE),
    })
    const alarm = failure ?? counterexamples[0]
    if (alarm) console.log(`sound ${name}, seed ${seed}:`, JSON.stringify(alarm))
    runs.push({ ms, calls, alarm })
  }
  const [{ ms, calls }] = runs
  const alarms = runs.filter(({ alarm }) => alarm).length
  console.log(
    `sound ${name.padEnd(10)} ${(ms / 1000).toFixed(1)} s, ${calls} calls; a finding on ${alarms} of ${runs.length} seeds`,
  )
}

for (const [name, { app }] of has('sound') ? Object.entries(APPS) : []) {
  only(name)
  await printAlarms(name, app)
}

if (has('owned')) {
  const owned = await seenApps(folder, 'owned')
  const postgres = await launchPostgres()
  for (const [name, { app, SCHEMA, end }] of Object.entries(owned.APPS)) {
    owned.only(name)
    if (SCHEMA) await postgres.sql(SCHEMA)
    await printAlarms(name, () => app(undefined, postgres.connectionString))
    await end?.()
  }
  await postgres.close()
}

for (const sequences of has('heap') ? [400, 4000] : []) {
  const { app } = APPS.support
  let [opens, heap] = [0, 0]
  function open(context) {
    // Sampled while the search still holds all that it has learnt.
    if (++opens % 100 === 0) {
      globalThis.gc()
      heap = Math.max(heap, process.memoryUsage().heapUsed)
    }
    return app().open(context)
  }
  only('support')
  const { calls } = await searchOf({ ...app(), open }, { sequences })
  console.log(`${sequences} sequences: ${calls} calls, and a live heap of ${(heap / 2 ** 20).toFixed(0)} MB`)
}
