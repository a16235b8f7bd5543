import { existsSync, readFileSync } from 'node:fs'

const [failedSteps, ...files] = process.argv.slice(2)
const tests = files
  .filter((file) => existsSync(file))
  .flatMap((file) => JSON.parse(readFileSync(file, 'utf8')).testResults)
  .flatMap(({ assertionResults }) => assertionResults)

const passed = tests.filter(({ status }) => status === 'passed')
// With the datasets at hand, only a test that says it is opt-in has a reason to skip.
const maySkip = ({ fullName }) => !process.env.NIL_BENCH_DATA || fullName.includes('(opt-in)')
const skipped = tests.filter((test) => !['passed', 'failed'].includes(test.status) && maySkip(test))
const bad = tests.filter((test) => test.status !== 'passed' && !skipped.includes(test))
for (const { status, fullName } of bad) console.log(`${status}: ${fullName}`)

const failed = Math.max(bad.length, Number(failedSteps))
console.log(
  `${passed.length} passed, ${failed} failed${skipped.length > 0 ? `, ${skipped.length} skipped` : ''}`,
)
process.exitCode = failed > 0 || passed.length === 0 ? 1 : 0
