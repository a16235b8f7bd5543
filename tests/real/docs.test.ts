import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { project } from '../support/fixtures.js'
import { samplesOf } from '../support/samples.js'

// tutorials.test.ts and recipes.test.ts follow the README and the other pages.
const reference = readdirSync('docs').filter((name) => !/^(tutorial-|concepts|stacks)/.test(name))
const samples = reference.flatMap((name) => samplesOf(`docs/${name}`))

test.for(samples)('the sample in $page gives $verdict on $run', async ({ files, run, verdict }) => {
  const cases = 'cases.yaml' in files && { NIL_BENCH_CASES: 'cases.yaml', NIL_BENCH_SUITES: 'custom' }
  const { report, output } = await project(files).run(run, {
    NIL_BENCH_TRIALS: '1',
    NIL_BENCH_LIMIT: '24',
    ...cases,
  })
  expect([report?.verdict, report?.results[0].cases.errored], output).toEqual([verdict, 0])
})
