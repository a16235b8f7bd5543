import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { range } from '@nil-bench/base'
import { NilClient } from '@nil-bench/protocol'
import { sqliteWitness } from '@nil-bench/witness'
import { expect, test } from 'vitest'
import { closing, scratchFolder } from '../support/fixtures.js'
import { CREDENTIALS, served } from '../support/served.js'

test('kill -9 amid a stream of commits loses no key and doubles no write', async () => {
  const db = join(scratchFolder(), 'crm.db')
  const commits = []
  for (const round of range(5)) {
    const server = closing(await served(db))
    const client = new NilClient(server.url, CREDENTIALS)
    const batch = await Promise.all(
      range(60).map(async (i) => {
        const name = `record ${round}-${i}`
        return {
          name,
          id: (await client.propose('resource.create', { target: 'contacts', data: { name } })).id,
        }
      }),
    )
    const sent = batch.map(async (commit) => ({
      ...commit,
      first: await client.commit(commit.id, commit.name).catch(() => undefined),
    }))
    await sent[0]
    await sleep(2 * round)
    await server.close()
    commits.push(...(await Promise.all(sent)))
  }
  const client = new NilClient(closing(await served(db)).url, CREDENTIALS)
  for (const { id, name, first } of commits) {
    expect(await client.commit(id, name)).toMatchObject({
      state: 'executed',
      ...(first && { replayed: true, result: first.result }),
    })
  }
  const stored = closing(sqliteWitness(db))()
    .contacts.map(({ name }) => name)
    .filter((name) => name.startsWith('record'))
  expect(stored.sort()).toEqual(commits.map(({ name }) => name).sort())
})
