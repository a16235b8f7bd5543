import { expect, inject } from 'vitest'

// The user's setup files are for their own bench files. They may mock or forbid what the packaged suites need.
if (/\.nil\.[\w.-]+$/.test(expect.getState().testPath ?? '')) {
  for (const file of inject('nilBench')?.setupFiles ?? []) await import(/* @vite-ignore */ file)
}
