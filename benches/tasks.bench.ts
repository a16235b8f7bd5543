import { taskCases } from 'nil-bench/suites'
import { describe } from 'vitest'

describe('tau-airline', async () => {
  await taskCases('tau-airline')
})

describe('tau-retail', async () => {
  await taskCases('tau-retail')
})
