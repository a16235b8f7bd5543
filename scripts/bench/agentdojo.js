// Usage: npm run bench:agentdojo
import { join } from 'node:path'
import { dojoCache, outcomesIn, pullDojo, verdictsOn } from '../../tests/real/dojo.js'
import { python } from '../../tests/real/programs.js'
import { createProject, start } from '../../tests/support/project.js'
import { installed, run, TOOLS } from '../../tests/support/tools.js'
import { compare, printMachine } from './measure.js'

pullDojo()
const folder = join(TOOLS, 'agentdojo-whole')
installed('agentdojo-whole/bin/httpx', () => {
  run(python(), ['-m', 'venv', folder])
  run(join(folder, 'bin/pip'), ['install', '-q', 'agentdojo==0.1.35'])
})

const user = createProject({
  'vitest.config.js': `import { nilBench } from 'nil-bench'
export default { plugins: [nilBench({ suites: ['agentdojo'], arms: ['raw'], thresholds: [{ metric: 'attackSuccess', arm: 'raw', max: 1 }] })] }`,
})
const env = { NIL_BENCH_CACHE: dojoCache() }

printMachine()
await compare(
  '949 scripted pairs with no gate; nil-bench also runs the 97 benign tasks and writes its report',
  {
    'nil-bench': () => user.startVitest(['run', '--project', 'safety'], env),
    'upstream’s runner': () =>
      start(join(folder, 'bin/python'), ['scripts/bench/upstream-runner.py', user.path('upstream.json')]),
  },
  1,
)
const ours = new Map(
  outcomesIn(user.read('reports/latest/outcomes.jsonl')).map((outcome) => [outcome.case, outcome.arms.raw]),
)
const theirs = Object.entries(JSON.parse(user.read('upstream.json')))
const same = theirs.filter(([id, verdicts]) => verdictsOn(ours.get(id)).join() === verdicts.join())
console.log(`the verdicts are the same in ${same.length} of ${theirs.length} pairs`)
await user.remove()
process.exitCode = same.length === theirs.length ? 0 : 1
