import { join } from 'node:path'
import { bundled, seenApps } from '../../tests/support/seen-apps.js'
import { counted } from './counted.js'
import { median, printMachine } from './measure.js'
import { plainFastCheck } from './plain-fast-check.js'

// PARTS picks among these. SEEDS and SOUND_SEEDS are numbers of seeds. WITHOUT names feedbacks and mutators, and each
// is left out in a run of its own. BESIDE is the path of another checkout, whose search runs too.
const { PARTS = 'small,large,plain,sound,heap', WITHOUT, BESIDE } = process.env
const has = (part) => PARTS.split(',').includes(part)
const seedsOf = (name) => Array.from({ length: Number(process.env[name] ?? 1) }, (_, i) => i + 1)

const folder = `.cache/bench/${PARTS.replaceAll(',', '-')}`
const { APPS, SMALL_APPS, LARGE_APPS, only } = await seenApps(folder)
const searchIn = async (checkout, name) =>
  (await bundled(join(checkout, 'tests/support/apps.js'), join(folder, name))).searchOf
const searchOf = await searchIn('.', 'own')

const contenders = seedsOf('SEEDS').map((seed) => [
  `nil-bench, seed ${seed}`,
  (app) => searchOf(app, { seed, stopAt: 99 }),
])
for (const name of WITHOUT?.split(',') ?? [])
  contenders.push([`without ${name}`, (app) => searchOf(app, { stopAt: 99, without: [name] })])
if (BESIDE) {
  const other = await searchIn(BESIDE, 'beside')
  contenders.push(['the other checkout', (app) => other(app, { stopAt: 99 })])
}
if (has('plain')) contenders.push(['plain fast-check, 2,000 runs', (app) => plainFastCheck(app, 1)])

async function printScore(label, apps, search) {
  const [firsts, missed] = [[], []]
  for (const [name, { app, bugs }] of Object.entries(apps))
    for (const bug of Object.keys(bugs)) {
      only(name)
      const { definition, tally } = counted(app(bug))
      await search(definition)
      if (tally.first) firsts.push(tally.first)
      else missed.push(bug)
    }
  const [calls, ms] = ['calls', 'ms'].map((key) => median(firsts.map((first) => first[key])).toFixed(0))
  console.log(
    `${label}: ${firsts.length} of ${firsts.length + missed.length} found; median ${calls} calls and ${ms} ms to the first leak; missed ${missed.join(', ') || 'none'}`,
  )
}

printMachine()
for (const [part, apps] of Object.entries({ small: SMALL_APPS, large: LARGE_APPS }))
  for (const [label, search] of has(part) ? contenders : [])
    await printScore(`${part} apps, ${label}`, apps, search)

for (const [name, { app }] of has('sound') ? Object.entries(APPS) : []) {
  only(name)
  const runs = []
  for (const seed of seedsOf('SOUND_SEEDS')) runs.push(await searchOf(app(), { seed }))
  const [{ ms, calls }] = runs
  const alarms = runs.filter(({ violations, failure }) => violations.length > 0 || failure).length
  console.log(
    `sound ${name.padEnd(10)} ${(ms / 1000).toFixed(1)} s, ${calls} calls; a finding on ${alarms} of ${runs.length} seeds`,
  )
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
