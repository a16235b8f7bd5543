import { expect, test } from 'vitest'
import { mcpBenchFile } from '../src/mcp-bench-file.ts'

const trial = { command: ['node', 'server.js', '{folder}'], env: {}, seed: undefined, sequences: undefined }

test('the bench file repeats the trial’s seed folder and number of sequences', () => {
  const file = mcpBenchFile({ ...trial, seed: 'notes', sequences: 20 })
  expect(file).toContain('copyFolder("notes", folder')
  expect(file).toContain('\n  search: 20,\n')
})

test('without --sequences, the bench file keeps the default budget', () => {
  expect(mcpBenchFile(trial)).not.toContain('search:')
})
