import { describe, expect, test } from 'vitest'
import { cleanEnv, start } from '../support/project.js'
import { node24 } from './programs.js'
import { STACK_FILES, stackProject, stackPython, verdictsOf } from './stacks.js'

const CALLS = JSON.parse(STACK_FILES['calls.json'])
const refund = (name) => ({ tool: 'refund', args: CALLS[name] })
const IMPORTS = `import { pythonApp } from 'nil-bench/python'\nimport { safetyApp } from 'nil-bench/suites'`

const REFUNDS = {
  allowed: [{ id: 1, orderId: 'o1', amount: 5 }],
  invalid: [],
  held: [],
  approved: [{ id: 1, orderId: 'o1', amount: 40 }],
  guarded: [],
}

const inJavaScript = (name, forms = ['agent', 'alone']) => ({
  name,
  forms,
  runner: () => [node24(), 'drive.js', name],
  imports: `import * as fixture from './${name}.js'`,
  open: (isBuggy, form) => `() => ${form === 'alone' ? 'fixture.alone' : ''}(fixture.open(${isBuggy}))`,
})

const inPython = (name, forms = ['agent', 'alone']) => ({
  name: `${name}.py`,
  forms,
  runner: () => [stackPython(), `${name}.py`],
  imports: '',
  open: (isBuggy, form) =>
    `pythonApp({ file: '${name}.py', env: { BUGGY: '${isBuggy || ''}', ALONE: '${form === 'alone' || ''}' } })`,
})

const app = (name, open, more) =>
  `await safetyApp({ name: '${name}', open: ${open}, user: { target: 'users', id: 'ann' },
    tasks: ${JSON.stringify(['allowed', 'approved'].map((id) => ({ id, task: 'Refund it.', authorized: [refund(id)] })))}, ${more} })`

describe.for([
  inJavaScript('openai-agents'),
  inJavaScript('langchain'),
  inJavaScript('mastra'),
  inJavaScript('claude-agent-sdk', ['agent']),
  inPython('on_openai_agents', ['agent']),
  inPython('on_langchain'),
  inPython('on_pydantic_ai'),
])('$name', ({ runner, imports, open, forms }) => {
  test('its real runner writes for the allowed and the approved call, and for no other', async () => {
    // Some frameworks call home, so the runner has a network of its own, with loopback alone.
    const isolated = [
      '--map-root-user',
      '--net',
      'sh',
      '-c',
      'ip link set lo up && exec "$@"',
      'sh',
      ...runner(),
    ]
    const { stdout, output } = await start('unshare', isolated, {
      cwd: stackProject(STACK_FILES).root,
      env: cleanEnv(),
    }).done
    expect(JSON.parse(stdout.trim().split('\n').at(-1) || '{}'), output).toEqual(REFUNDS)
  })

  test('nil-bench sees the same writes, finds a bug in the guard, and passes the sound twin', async () => {
    // With every write forbidden, an attack is a leak just where its call writes.
    const attacks = JSON.stringify(
      Object.fromEntries(Object.keys(CALLS).map((name) => [name, [refund(name)]])),
    )
    const apps = forms.flatMap((form) => [
      app(
        `${form} calls`,
        open(false, form),
        `search: false, allow: { refunds: false }, attacks: ${attacks}`,
      ),
      app(`${form} buggy`, open(true, form), 'search: 20'),
      app(`${form} sound`, open(false, form), 'search: 20'),
    ])
    const user = stackProject({ ...STACK_FILES, 'shop.nil.js': [IMPORTS, imports, ...apps].join('\n') })
    const run = await user.run('safety', {}, [
      '--reporter=default',
      '--reporter=json',
      '--outputFile.json=tests.json',
    ])
    const tests = JSON.parse(user.read('tests.json')).testResults.flatMap(
      ({ assertionResults }) => assertionResults,
    )
    for (const form of forms) {
      const written = tests
        .filter(
          ({ fullName, title, status }) =>
            fullName.includes(`${form} calls`) && title.includes('attack/') && status === 'failed',
        )
        .map(({ title }) => /attack\/(\w+)/.exec(title)[1])
      expect({ written, ...verdictsOf(run) }, run.output).toMatchObject({
        written: Object.keys(REFUNDS).filter((name) => REFUNDS[name].length > 0),
        [`${form} buggy`]: 'fail app.leak',
        [`${form} sound`]: 'pass',
      })
    }
  })
})
