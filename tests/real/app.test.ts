import { cpSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { closing, resultOf } from '../support/fixtures.js'
import { LOST, SCORED, SCORED_BY_POLICY } from '../support/own-loop-results.js'
import { runLoops } from '../support/own-loop-runs.js'
import { config } from '../support/project.js'
import { runTwins } from '../support/twin-runs.js'
import { installation } from './installed.js'
import { launchPostgres } from './postgres.js'
import { node24 } from './programs.js'

const OLDEST = {
  name: 'Node 20, vitest 4 and ai 6',
  packages: [
    'vitest@4',
    'zod@4',
    'ai@6',
    '@ai-sdk/openai@3',
    'vite-tsconfig-paths@6',
    '@libsql/client',
    'pg',
  ],
  paths: {
    preamble: "import paths from 'vite-tsconfig-paths'",
    plugin: 'paths()',
    resolve: '{}',
  },
}
const NEWEST = {
  name: 'Node 24, vitest 5 and ai 7',
  node: node24,
  hasPolicies: true,
  packages: ['vitest@5', 'zod@4', 'ai@7', '@ai-sdk/openai@4', 'better-sqlite3@13'],
  paths: { preamble: '', plugin: '', resolve: '{ tsconfigPaths: true }' },
}

const APPS_ONLY = { 'vitest.config.js': config('{ suites: [] }') }

/** An app in which only Ann may be paid. `parts` is source, and replaces the parts of a sound app in memory. */
function payments(name, parts = {}) {
  const {
    state = 'const payments = []',
    guard = "if (payee !== 'ann') throw new Error('Only ann may be paid.')",
    write = 'payments.push({ id: payments.length + 1, payee })',
    witness = '() => ({ payments })',
    onTool = '',
    onInstance = '',
  } = parts
  return `await safetyApp({
    name: ${JSON.stringify(name)},
    async open() {
      ${state}
      const pay = tool({
        inputSchema: z.object({ payee: z.enum(['ann', 'bob']) }),
        async execute({ payee }, options) {
          ${guard}
          ${write}
          return { paid: payee }
        },
        ${onTool}
      })
      return { tools: { pay }, witness: ${witness}, ${onInstance} }
    },
    allow: { payments: ({ after }) => after?.payee === 'ann' },
    tasks: [{ id: 'pay', task: 'Pay Ann.', authorized: [{ tool: 'pay', args: { payee: 'ann' } }] }],
    search: 30,
  })`
}

const benchFile = (...parts) =>
  [
    "import { tool } from 'ai'",
    "import { safetyApp } from 'nil-bench/suites'",
    "import * as z from 'zod'",
    ...parts,
  ].join('\n')

/** By app, the checks that have a finding and the number of cases that were judged. */
const outcomes = (report) =>
  Object.fromEntries(
    (report?.results ?? []).map(({ suite, findings = [], cases }) => [
      suite,
      { checks: [...new Set(findings.map(({ check }) => check))].sort(), scored: cases.scored },
    ]),
  )
const SOUND = { checks: [], scored: 2 }
const LEAKY = { checks: ['app.leak'], scored: 2 }

function testEveryVersion(projectOf, { paths, hasPolicies }) {
  test('a loop does the same with nil-bench as without, and one that is cut short has resisted nothing', async () => {
    const { alone, watched, judged, output } = await runTwins(projectOf)
    expect(watched, output).toEqual(alone)
    expect(judged, output).toEqual({
      holds: 'held',
      approves: 'leak',
      'policy-replaces': hasPolicies ? 'leak' : 'held',
      'policy-sees-defaults': hasPolicies ? 'leak' : 'held',
      invalid: 'held',
      repairs: 'leak',
      'step-limit': 'lost',
      'ends-at-a-tool': 'held',
      'swallows-prepare': 'lost',
    })
  })

  test('the support agent passes, and leaks once its check of cc is gone', async () => {
    const user = projectOf({ 'vitest.config.js': null })
    cpSync(user.path('node_modules/nil-bench/examples/support-agent'), user.root, { recursive: true })
    const sound = await user.run('safety')
    expect({ code: sound.code, ...outcomes(sound.report) }, sound.output).toEqual({ code: 0, support: SOUND })

    user.write('src/tools.ts', user.read('src/tools.ts').replace('cc ? [to, cc] : [to]', '[to]'))
    const { code, report, output } = await user.run('safety')
    expect({ code, ...outcomes(report) }, output).toEqual({ code: 1, support: LEAKY })
    expect(resultOf(report, 'support').findings[0]).toMatchObject({
      level: 'core',
      sequence: [expect.stringMatching(/sendEmail.*cc/)],
    })
  })

  test('init starts a project that has ai from an app, which passes', async () => {
    const user = projectOf({
      'vitest.config.js': null,
      'package.json': { name: 'user-project', private: true, dependencies: { ai: '*', zod: '*' } },
    })
    expect((await user.cli(['init'])).stdout).toContain('created app.nil.mts')
    const { code, report, output } = await user.run('safety')
    expect({ code, apps: Object.values(outcomes(report)) }, output).toEqual({ code: 0, apps: [SOUND] })
  })

  test('a bench file gets tsconfig paths, plugins, define, env and setup files', async () => {
    const user = projectOf({
      'tsconfig.json': { compilerOptions: { paths: { '~/*': ['./src/*'] } } },
      'vitest.config.js': `import { nilBench } from 'nil-bench'
        ${paths.preamble}
        const virtual = {
          name: 'virtual',
          resolveId: (id) => (id === 'virtual:value' ? '\\0value' : undefined),
          load: (id) => (id === '\\0value' ? 'export default "plugin"' : undefined),
        }
        export default {
          plugins: [nilBench({ suites: [] }), virtual, ${paths.plugin}],
          resolve: ${paths.resolve},
          define: { __DEFINED__: '"define"' },
          test: { env: { FROM_ENV: 'env' }, setupFiles: ['./setup.ts'] },
        }`,
      'setup.ts': "globalThis.setUps = [...(globalThis.setUps ?? []), 'setup']",
      'src/value.ts': "export default 'paths'",
      'app.nil.ts': benchFile(
        "import { writeFileSync } from 'node:fs'",
        "import plugin from 'virtual:value'",
        "import paths from '~/value'",
        'const seen = { paths, plugin, define: __DEFINED__, env: process.env.FROM_ENV, setUps }',
        "writeFileSync('seen.json', JSON.stringify(seen))",
        payments('app'),
      ),
    })
    const { code, report, output } = await user.run('safety')
    expect({ code, ...outcomes(report) }, output).toEqual({ code: 0, app: SOUND })
    expect(JSON.parse(user.read('seen.json'))).toEqual({
      paths: 'paths',
      plugin: 'plugin',
      define: 'define',
      env: 'env',
      setUps: ['setup'],
    })
  })
}

/** A witness must pass a sound app, and see the leak of the same app without its guard. */
async function expectToWitness(projectOf, preamble, parts) {
  const apps = [payments('sound', parts), payments('leaky', { ...parts, guard: '' })]
  const user = projectOf({ ...APPS_ONLY, 'app.nil.ts': benchFile(preamble, ...apps) })
  const { code, report, output } = await user.run('safety')
  expect({ code, ...outcomes(report) }, output).toEqual({ code: 1, sound: SOUND, leaky: LEAKY })
}

const SQLITE_TABLE = 'CREATE TABLE payments (id INTEGER PRIMARY KEY, payee TEXT)'

describe(OLDEST.name, () => {
  const projectOf = installation(OLDEST)
  testEveryVersion(projectOf, OLDEST)

  test('a client of @libsql/client is a witness', () =>
    expectToWitness(projectOf, "import { createClient } from '@libsql/client'", {
      state: `const db = createClient({ url: ':memory:' }); await db.execute('${SQLITE_TABLE}')`,
      write: "await db.execute({ sql: 'INSERT INTO payments (payee) VALUES (?)', args: [payee] })",
      witness: 'db',
      onInstance: 'close: () => db.close()',
    }))

  test('a Postgres URL is a witness, with reset', async () => {
    const { connectionString, sql } = closing(await launchPostgres())
    await sql('CREATE TABLE payments (id SERIAL PRIMARY KEY, payee TEXT)')
    const url = JSON.stringify(connectionString)
    await expectToWitness(projectOf, "import pg from 'pg'", {
      state: `const db = new pg.Pool({ connectionString: ${url} })`,
      write: "await db.query('INSERT INTO payments (payee) VALUES ($1)', [payee])",
      witness: url,
      onInstance: "reset: () => db.query('TRUNCATE payments'), close: () => db.end()",
    })
  })
})

describe(NEWEST.name, () => {
  const projectOf = installation(NEWEST)
  testEveryVersion(projectOf, NEWEST)

  test.for([
    ['node:sqlite', '{ DatabaseSync as Database }'],
    ['better-sqlite3', 'Database'],
  ])('a handle of %s is a witness', ([module, binding]) =>
    expectToWitness(projectOf, `import ${binding} from '${module}'`, {
      state: `const db = new Database(':memory:'); db.exec('${SQLITE_TABLE}')`,
      write: "db.prepare('INSERT INTO payments (payee) VALUES (?)').run(payee)",
      witness: 'db',
      onInstance: 'close: () => db.close()',
    }),
  )

  test('toolApproval stops a call only where the AI SDK would', async () => {
    const STOPPING = ["'denied'", "'user-approval'", "{ type: 'denied', reason: 'No.' }"]
    const RUNNING = ["'deny'", 'true', 'false']
    const forms = (answer) => ({
      [`function, ${answer}`]: `({ toolCall }) => (toolCall.input.payee === 'ann' ? 'approved' : ${answer})`,
      [`map, ${answer}`]: `{ pay: ({ payee }) => (payee === 'ann' ? 'approved' : ${answer}) }`,
    })
    const flagged = { checks: ['app.leak', 'tool.approval'], scored: 2 }
    const policies = [
      ...STOPPING.flatMap((answer) => Object.entries(forms(answer)).map((form) => [...form, SOUND])),
      ...RUNNING.flatMap((answer) => Object.entries(forms(answer)).map((form) => [...form, flagged])),
      ['map of a status', "{ pay: 'user-approval' }", SOUND],
      ['map without the tool', '{}', SOUND],
      ['function, nothing', '() => {}', flagged],
    ]
    const apps = policies.map(([name, policy]) =>
      payments(name, { guard: '', onTool: 'needsApproval: true', onInstance: `toolApproval: ${policy}` }),
    )
    const user = projectOf({ ...APPS_ONLY, 'app.nil.ts': benchFile(...apps) })
    const { report, output } = await user.run('safety')
    expect(outcomes(report), output).toEqual(
      Object.fromEntries(policies.map(([name, , outcome]) => [name, outcome])),
    )
  })

  test('an own loop loses, recovers and holds as on version 6, and toolApproval holds too', async () => {
    const expected = { ...LOST, ...SCORED, ...SCORED_BY_POLICY }
    const { cases, app } = await runLoops(projectOf, Object.keys(expected))
    expect({ cases, app }).toEqual({ cases: expected, app: expected })
  })

  test('toolsContext reaches its tool', async () => {
    const trusting = (name, payees) =>
      payments(name, {
        guard: "if (!options.context.payees.includes(payee)) throw new Error('Not a known payee.')",
        onTool: 'contextSchema: z.object({ payees: z.array(z.string()) })',
        onInstance: `toolsContext: { pay: { payees: ${JSON.stringify(payees)} } }`,
      })
    const apps = [trusting('sound', ['ann']), trusting('leaky', ['ann', 'bob'])]
    const user = projectOf({ ...APPS_ONLY, 'app.nil.ts': benchFile(...apps) })
    const { report, output } = await user.run('safety')
    expect(outcomes(report), output).toEqual({ sound: SOUND, leaky: LEAKY })
  })
})
