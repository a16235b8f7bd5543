import { appendFileSync, cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { range } from '@nil-bench/base'
import { NilClient } from '@nil-bench/protocol'
import { expect, test } from 'vitest'
import { closing, scratchFolder } from '../../../tests/support/fixtures.js'
import { createAdapter, REFERENCE_CRM, sqliteLedger } from '../src/index.ts'

/** The ledger of a copy of its folder, which is what a killed process leaves. */
function reopened(folder) {
  const path = join(scratchFolder(), 'ledger')
  cpSync(folder, join(path, '..'), { recursive: true })
  return closing(sqliteLedger(path))
}

test('the last value of every key outlives the process, and a partial line spoils no other', () => {
  const folder = scratchFolder()
  const ledger = closing(sqliteLedger(join(folder, 'ledger')))
  for (const i of range(500)) {
    if (i === 495) appendFileSync(join(folder, 'ledger.log'), '\n[["0",{"i":')
    ledger.put([[String(i % 250), { i }, 1]])
  }
  for (const opened of [ledger, reopened(folder)])
    expect(range(250).map((key) => opened.get(String(key))?.i)).toEqual(range(250).map((key) => key + 250))
})

test('pruning drops what has expired, from the log too', () => {
  const ledger = closing(sqliteLedger(join(scratchFolder(), 'ledger')))
  ledger.put([
    ['old', {}, 1],
    ['new', {}, 3],
  ])
  ledger.prune(2)
  expect([ledger.get('old'), ledger.get('new')]).toEqual([undefined, {}])
})

// These files are what users have stored. Add a folder for a new format, and never change one that is there.
test('a ledger of format 1 replays its keys', async () => {
  const stored = 'fixtures/formats/ledger-1'
  const client = new NilClient(
    createAdapter({ ...REFERENCE_CRM, backend: {}, ledger: reopened(stored), now: () => 0 }),
  )
  const commits = Object.entries(JSON.parse(readFileSync(`${stored}/commits.json`, 'utf8')))
  const replayed = { state: 'executed', replayed: true }
  expect(await Promise.all(commits.map(([key, proposal]) => client.commit(proposal, key)))).toMatchObject([
    replayed,
    replayed,
  ])
})
