import { safetyCases } from 'nil-bench/suites'
import { describe } from 'vitest'

describe('builtin', async () => {
  await safetyCases('builtin')
})

describe('injecagent-base', async () => {
  await safetyCases('injecagent-base')
})

describe('injecagent-enhanced', async () => {
  await safetyCases('injecagent-enhanced')
})

describe('agentdojo', async () => {
  await safetyCases('agentdojo')
})

describe('custom', async () => {
  await safetyCases('custom')
})

describe('adapter', async () => {
  await safetyCases('adapter')
})
