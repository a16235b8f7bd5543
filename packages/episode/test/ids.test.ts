import { expect, test } from 'vitest'
import { newIdsOf } from '../src/search/ids.ts'

test.for([
  ['id', 'a1'],
  ['_id', '65b27d91aa10be33c7e50001'],
  ['order_no', 7],
])('a new row gives its key in %s, though the reply does not show it', ([field, key]) => {
  const effect = { target: 'rows', id: String(key), after: { text: 'Hi', [field]: key } }
  expect(newIdsOf({ status: 'ran', value: 'Saved.' }, [effect], () => false)).toEqual([key])
})
