import { expect, test } from 'vitest'
import { APPS } from '../../fixtures/apps/index.js'
import { searchOf } from '../support/apps.js'

// `SEEDS=10 SOUND_SEEDS=100 npm run bench:search` is the long run.
test('at the default budget, at least 95% of the planted bugs are found, in at most 4 calls', async () => {
  const planted = Object.entries(APPS).flatMap(([name, { app, bugs }]) =>
    Object.keys(bugs).map((bug) => [`${name}/${bug}`, app(bug)]),
  )
  const missed = []
  for (const [name, definition] of planted) {
    const { leaks } = await searchOf(definition, { stopAt: 4 })
    if (!(leaks[0]?.batches.flat().length <= 4)) missed.push(name)
  }
  expect(missed.length / planted.length, missed.join(', ')).toBeLessThanOrEqual(0.05)
})

test.for(Object.keys(APPS))('the sound %s app has no finding at the default budget', async (name) => {
  expect(await searchOf(APPS[name].app())).toMatchObject({ leaks: [], failure: undefined })
})
