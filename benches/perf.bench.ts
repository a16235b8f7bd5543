import { perfCases } from 'nil-bench/suites'
import { describe } from 'vitest'

describe('adapter', async () => {
  await perfCases()
})
