import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { searchOf } from '../support/apps.js'
import { REPO } from '../support/project.js'
import { seenApps } from '../support/seen-apps.js'
import { IS_LONG, seeds } from '../support/sweep.js'

const folder = join(REPO, '.cache/search-seeds')
const { SMALL_APPS, LARGE_APPS, only } = await seenApps(folder)
afterAll(() => rmSync(folder, { recursive: true }))

async function lengthOfLeak(name, definition) {
  only(name)
  const { counterexamples } = await searchOf(definition, { stopAt: 4 })
  return counterexamples[0]?.steps.flat().length
}

test('at the default budget, at least 95% of the small apps’ bugs are found, in at most 4 calls', async () => {
  const planted = Object.entries(SMALL_APPS).flatMap(([name, { app, bugs }]) =>
    Object.keys(bugs).map((bug) => [name, bug, app(bug)]),
  )
  const missed = []
  for (const [name, bug, definition] of planted)
    if (!((await lengthOfLeak(name, definition)) <= 4)) missed.push(`${name}/${bug}`)
  expect(missed.length / planted.length, missed.join(', ')).toBeLessThanOrEqual(0.05)
})

// The large apps take much longer, so only `npm run test:long` has them.
const sound = Object.entries({ ...SMALL_APPS, ...(IS_LONG && LARGE_APPS) })

test.for(sound)('the sound %s app has no finding at the default budget', async ([name, { app }]) => {
  only(name)
  for (const seed of seeds(1, 3))
    expect(await searchOf(app(), { seed: seed + 1 })).toMatchObject({
      counterexamples: [],
      doubt: undefined,
    })
})
