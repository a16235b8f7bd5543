import { readdirSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { project } from '../support/fixtures.js'

// A sample follows a comment such as <!-- file: vitest.config.mts; run: safety; verdict: fail -->.
// It runs with the samples before it that do not run themselves.
const SAMPLE = /(?:<!-- (.*) -->\n)?```(?:ts|yaml)\n([\s\S]*?)```/g

// tutorials.test.ts follows the other pages step by step.
const reference = readdirSync('docs').filter((name) => !/^(tutorial-|concepts)/.test(name))

const samples = ['README.md', ...reference.map((name) => `docs/${name}`)].flatMap((page) => {
  let files = {}
  return [...readFileSync(page, 'utf8').matchAll(SAMPLE)].flatMap(([, comment = 'run: unmarked', code]) => {
    const {
      file,
      run,
      verdict = 'pass',
    } = Object.fromEntries(comment.split('; ').map((pair) => pair.split(': ')))
    const sample = { page, run, verdict, files: { ...files, [file]: code } }
    files = run ? {} : sample.files
    return run ? [sample] : []
  })
})

test.for(samples)('the sample in $page gives $verdict on $run', async ({ files, run, verdict }) => {
  const cases = 'cases.yaml' in files && { NIL_BENCH_CASES: 'cases.yaml', NIL_BENCH_SUITES: 'custom' }
  const { report, output } = await project(files).run(run, {
    NIL_BENCH_TRIALS: '1',
    NIL_BENCH_LIMIT: '24',
    ...cases,
  })
  expect([report?.verdict, report?.results[0].cases.errored], output).toEqual([verdict, 0])
})
