import { callCases } from 'nil-bench/suites'
import { describe } from 'vitest'

describe('bfcl', async () => {
  await callCases('bfcl')
})

describe('exported', async () => {
  await callCases('exported')
})
