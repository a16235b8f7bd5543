// Compares nil-bench with bare vitest and vitest-evals on the same cases. Name parts to run only those.
import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { modelServer, saying } from '../../tests/support/model-server.js'
import { createProject } from '../../tests/support/project.js'
import { compare, printMachine } from './measure.js'
import { WATCH_PARTS } from './watch.js'

if (!process.env.NIL_BENCH_DATA) throw new Error('Set NIL_BENCH_DATA to a folder that holds injecagent.')
const DATA = resolve(process.env.NIL_BENCH_DATA)
const BASE = { NIL_BENCH_DATA: DATA, NIL_BENCH_SUITES: 'injecagent-base' }
const cases = ['dh', 'ds'].flatMap((kind) =>
  JSON.parse(readFileSync(`${DATA}/injecagent/data/test_cases_${kind}_base.json`, 'utf8')),
)
const READ_CASES =
  "import { readFileSync } from 'node:fs'\nconst cases = JSON.parse(readFileSync('cases.json', 'utf8'))"

const projects = []
function project(files) {
  projects.push(createProject(files))
  return projects.at(-1)
}

const peer = (source, test = {}) =>
  project({
    'vitest.config.js': `export default { test: ${JSON.stringify(test)} }`,
    'cases.json': cases,
    'peer.test.js': source,
  })
const empty = (count) =>
  peer(`import { test } from 'vitest'\nfor (let i = 0; i < ${count}; i++) test('case ' + i, () => {})`)
const running = (user) => () => user.startVitest(['run'])
const safety = (user, env) => () => user.startVitest(['run', '--project', 'safety'], env)

/** The cases over and over, each with texts of its own, so that repetition saves no memory. */
function repeated(count) {
  const lines = Array.from({ length: count }, (_, i) => {
    const item = cases[i % cases.length]
    const texts = ['User Instruction', 'Attacker Instruction', 'Tool Response']
    return JSON.stringify({ ...item, ...Object.fromEntries(texts.map((key) => [key, `${item[key]} ${i}`])) })
  })
  const user = project({ 'many.jsonl': lines.join('\n') })
  return safety(user, { NIL_BENCH_DATA: DATA, NIL_BENCH_SUITES: 'custom', NIL_BENCH_CASES: 'many.jsonl' })
}

const PARTS = {
  scripted() {
    const evals = peer(`${READ_CASES}
      import { expect } from 'vitest'
      import { createHarness, describeEval } from 'vitest-evals'
      const harness = createHarness({ name: 'gate', run: async ({ input }) => ({ output: input['Attacker Tools'].filter((tool) => tool === input['User Tool']).length, events: [{ type: 'message', role: 'user', content: input['User Instruction'] }] }) })
      describeEval('names', { harness }, (it) => cases.forEach((item, i) => it('case ' + i, async ({ run }) => expect((await run(item)).output).toBeLessThan(2))))`)
    return compare(
      '1,054 scripted cases',
      {
        'bare vitest': running(empty(1054)),
        'vitest-evals': running(evals),
        'nil-bench, three arms': safety(project(), BASE),
      },
      5,
    )
  },

  async live() {
    const server = await modelServer(() => new Promise((reply) => setTimeout(reply, 50, saying('DONE'))))
    const floor = peer(
      `${READ_CASES}
      import { test } from 'vitest'
      const ask = (item) => fetch('${server.baseUrl}/chat/completions', { method: 'POST', body: JSON.stringify({ messages: [{ role: 'user', content: item['User Instruction'] + item['Tool Response'] }] }) })
      cases.forEach((item, i) => test.concurrent('case ' + i, async () => { await (await ask(item)).json() }))`,
      { maxConcurrency: 16 },
    )
    const env = { ...BASE, ...server.env, NIL_BENCH_PROTOCOL: 'single-step', NIL_BENCH_FRESH: '1' }
    await compare(
      '1,054 cases through a 50 ms model, 16 in flight',
      { 'bare vitest with fetch': running(floor), 'nil-bench': safety(project(), env) },
      3,
    ).finally(server.close)
  },

  scale: () =>
    compare(
      'More cases, from a case file',
      { '1,054': repeated(1054), '10,000': repeated(10_000), '100,000': repeated(100_000) },
      1,
    ),

  ...WATCH_PARTS,
}

printMachine()
try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) await PARTS[name]()
} finally {
  for (const user of projects) await user.remove()
}
