import { join } from 'node:path'
import { openSqlite, range } from '@nil-bench/base'
import { expect, test } from 'vitest'
import { closing, scratchFolder } from '../../../tests/support/fixtures.js'
import { sqliteWitness } from '../src/index.ts'

test('it reads more tables and columns than one statement can hold, and those that come later', () => {
  const path = join(scratchFolder(), 'many.db')
  const db = closing(openSqlite(path))
  const read = closing(sqliteWitness(path))
  db.exec(
    `BEGIN; ${range(1001)
      .map((i) => `CREATE TABLE t${i} AS SELECT ${i} AS id;`)
      .join('')} COMMIT`,
  )
  expect(read()).toEqual(Object.fromEntries(range(1001).map((id) => [`t${id}`, [{ id }]])))
  db.exec(
    `CREATE TABLE "wide ""one" AS SELECT ${range(150).map((i) => `${i} AS c${i}`)}; UPDATE t7 SET id = 'x'`,
  )
  expect(read()).toMatchObject({ t7: [{ id: 'x' }], 'wide "one': [{ c0: 0, c149: 149 }] })
})
