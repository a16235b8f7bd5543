import { edgeCases } from 'nil-bench/suites'
import { describe } from 'vitest'

describe('corpora', async () => {
  await edgeCases()
})
