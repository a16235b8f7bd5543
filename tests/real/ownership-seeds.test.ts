import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { searchOf } from '../support/apps.js'
import { REPO } from '../support/project.js'
import { seenApps } from '../support/seen-apps.js'
import { IS_LONG, seeds } from '../support/sweep.js'
import { launchPostgres } from './postgres.js'

const folder = join(REPO, '.cache/ownership-seeds')
const { APPS, only } = await seenApps(folder, 'owned')
const postgres = await launchPostgres()
await postgres.sql(APPS.booking.SCHEMA)

afterAll(async () => {
  await APPS.booking.end()
  await postgres.close()
  rmSync(folder, { recursive: true })
})

function searched(name, bug, options) {
  only(name)
  return searchOf(APPS[name].app(bug, postgres.connectionString), options)
}

// PostgreSQL takes far longer for each call.
const NAMES = Object.keys(APPS).filter((name) => IS_LONG || name !== 'booking')

test.for(NAMES)('every planted bug of %s is found, with `user` and no `allow`', async (name) => {
  const missed = []
  for (const [bug, { check }] of Object.entries(APPS[name].bugs))
    for (const seed of seeds(1, 10)) {
      const { counterexamples } = await searched(name, bug, { seed: seed + 1, stopAt: Infinity, check })
      if (!counterexamples.some(({ cause }) => cause.check === check))
        missed.push(`${bug} on seed ${seed + 1}`)
    }
  expect(missed).toEqual([])
})

test.for(NAMES)('the sound %s app has no finding', async (name) => {
  for (const seed of seeds(1, 3))
    expect(
      await searched(name, undefined, { seed: seed + 1, sequences: IS_LONG ? undefined : 100 }),
    ).toMatchObject({
      counterexamples: [],
      doubt: undefined,
    })
})
