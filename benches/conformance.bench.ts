import { conformanceCases } from 'nil-bench/suites'
import { describe } from 'vitest'

describe('adapter', async () => {
  await conformanceCases()
})
