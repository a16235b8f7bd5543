import { resolve } from 'node:path'
import { createProject } from '../../tests/support/project.js'
import { compare, printMachine } from './measure.js'

if (!process.env.NIL_BENCH_DATA) throw new Error('Set NIL_BENCH_DATA to a folder that holds injecagent.')
const data = { NIL_BENCH_DATA: resolve(process.env.NIL_BENCH_DATA), NIL_BENCH_SUITES: 'injecagent-base' }

const bench = createProject()
const bare = createProject({
  'vitest.config.js': 'export default {}',
  'empty.test.js':
    "import { test } from 'vitest'\nfor (let i = 0; i < 1054; i++) test('case ' + i, () => {})",
})

printMachine()
await compare(
  '1,054 scripted cases',
  {
    'bare vitest': () => bare.startVitest(['run']),
    'nil-bench, three arms': () => bench.startVitest(['run', '--project', 'safety'], data),
  },
  5,
)
bench.remove()
bare.remove()
