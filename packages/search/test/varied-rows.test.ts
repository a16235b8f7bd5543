import { range } from '@nil-bench/base'
import { expect, test } from 'vitest'
import { variedRows } from '../src/varied-rows.ts'

const idsOf = (rows) => variedRows(rows).map(({ id }) => id)

test('the one archived row among fifty is chosen, and titles count for nothing', () => {
  const rows = range(50).map((i) => ({
    target: 'notes',
    id: `${i}`,
    after: { id: i, title: `Note ${i}`, isArchived: i === 40 },
  }))
  expect(idsOf(rows)).toEqual(['0', '40', '1', '2'])
})

test('a file of each folder is chosen, and no folder', () => {
  const paths = ['a/', ...range(9).map((i) => `a/${i}`), 'b/', 'b/1']
  expect(idsOf(paths.map((id) => ({ target: 'files', id, after: { id } })))).toEqual([
    'a/0',
    'b/1',
    'a/1',
    'a/2',
  ])
})
