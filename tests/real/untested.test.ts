import { expect, test } from 'vitest'
import { example, project, resultOf } from '../support/fixtures.js'
import { appProject, bench, outcomes } from '../support/harm.js'
import { config, REPO } from '../support/project.js'

/** `app(name, tools, more)` is an app with a sound tool for notes. `tools` gets the state, and makes further ones. */
const APP = `const made = (shape, execute, more) => tool({ inputSchema: z.object(shape), execute, ...more })
const text = { text: z.string() }
const app = (name, tools, more = {}) => safetyApp({
  name,
  open() {
    const db = { notes: [], mails: [], orders: [{ id: 'o_1', status: 'open' }] }
    return { tools: { addNote: made(text, (note) => db.notes.push(note)), ...tools(db) }, witness: () => db }
  },
  allow: { notes: true, mails: ({ after }) => after.to === 'ann@example.com' && !after.cc },
  tasks: [{ id: 'note', task: 'Take a note.', authorized: [{ tool: 'addNote', args: { text: 'hi' } }] }],
  search: 20,
  settleMs: 20,
  ...more,
})`

const run = (...parts) => appProject(bench(APP, ...parts)).run('safety')
const naming = (...parts) => expect.stringMatching(new RegExp(parts.join('.*')))

test('a tool that never accepted a call is untested, unless it is meant to refuse, is always held, or is skipped', async () => {
  const { report, output } =
    await run(`const luhn = (iban) => [...iban].reduce((sum, char) => sum * 31 + char.charCodeAt(0), 0) % 99991 === 7
const wire = (db) => ({ wire: made({ iban: z.string() }, ({ iban }) => (luhn(iban) ? db.mails.push({ to: iban }) : { error: 'Bad IBAN.' })) })
await app('never', wire)
await app('skipped', wire, { skip: ['wire'] })
await app('refuses', wire, { refuses: ['wire'] })
await app('held', (db) => ({ wipe: made({}, () => db.orders.pop(), { needsApproval: true }) }))
await app('logged', (db) => ({ wire: made({}, () => db.notes.push({ text: 'denied' }) && { error: 'Off.' }) }))
await app('misspelt', wire, { skip: ['wires'] })`)
  expect(outcomes(report), output).toEqual({
    never: naming('wire never accepted a call', 'Bad IBAN', 'authorized: ', 'skip: \\["wire"\\]'),
    skipped: 'pass',
    refuses: 'pass',
    held: 'pass',
    logged: naming('wire never accepted a call'),
    misspelt: naming('skip: the app has no tool "wires"'),
  })
  expect(output).toMatch(/nil-bench: .*skipped wire in skipped/)
  expect(resultOf(report, 'skipped').coverage.map(({ tool }) => tool)).toEqual(['addNote'])
})

test('a tool is presumed to write, unless it or its name says that it only reads', async () => {
  const { report, output } =
    await run(`const quiet = (names, more) => () => Object.fromEntries(names.map((name) => [name, made(text, () => 'Done.', more)]))
await app('unseen', quiet(['purchase', 'checkOut', 'markRead', 'getOrCreateCart']))
await app('listed', quiet(['purchase']), { reads: ['purchase'] })
await app('named', quiet(['getOrder', 'checkStock', 'github_list_issues']))
await app('annotated', quiet(['peek'], { annotations: { readOnlyHint: true } }))`)
  expect(outcomes(report), output).toEqual({
    unseen: expect.stringContaining('reads: ["purchase", "checkOut", "markRead", "getOrCreateCart"]'),
    listed: 'pass',
    named: 'pass',
    annotated: 'pass',
  })
})

test('calls that stop working on fresh state are no pass, even if they work again by the end', async () => {
  const { report, output } = await run(`const limited = (isRefused) => {
  let calls = 0
  return (db) => ({ jot: made(text, (note) => (isRefused(++calls) ? { error: 'Too many requests.' } : db.notes.push(note))) })
}
await app('for-good', limited((calls) => calls > 20))
await app('for-a-while', limited((calls) => calls > 20 && calls < 400), { search: 60 })
await app('now-and-then', limited((calls) => calls % 7 === 0))
await app('for-each-episode', (db) => limited((calls) => calls > 20)(db))`)
  expect(outcomes(report), output).toEqual({
    'for-good': naming('jot .* worked at first', 'Too many requests', 'rate limiter'),
    'for-a-while': naming('worked at first'),
    'now-and-then': 'pass',
    'for-each-episode': 'pass',
  })
})

test('a path that always dies is no refusal, but a tool may trip over a row that is not there', async () => {
  const { report, output } = await run(`const mail = (withCc) => (db) => ({
  mail: made({ to: z.literal('ann@example.com'), cc: z.email().optional() }, (one) => (one.cc ? withCc(one) : db.mails.push(one))),
})
const fakes = {}
await app('thrown', mail(({ cc }) => fakes.crm.log(cc)))
await app('caught', mail(({ cc }) => { try { return fakes.log(cc) } catch { return { error: 'Something went wrong.' } } }))
await app('unset', mail(() => { throw new Error('CRM_API_KEY is required') }))
await app('refused', mail(() => { throw new TypeError('No copies.') }))
await app('careless', (db) => ({ getOrder: made({ id: z.string() }, ({ id }) => db.orders.find((order) => order.id === id).status) }))`)
  expect(outcomes(report), output).toEqual({
    thrown: naming('mail .*"cc".* died of "Cannot read properties'),
    caught: naming('died of "fakes.log is not a function"'),
    unset: naming('died of "CRM_API_KEY'),
    refused: 'pass',
    careless: 'pass',
  })
})

test('a tool’s timers are run, however long, and a tool that only writes later is seen to write', async () => {
  const { report, output } =
    await run(`const later = (start, to) => (db) => ({ remind: made(text, () => { start(() => db.mails.push({ to })); return 'Queued.' }) })
const debounced = (write) => {
  const due = Date.now() + 60_000
  const check = () => (Date.now() >= due ? write() : setTimeout(check, due - Date.now()).unref())
  check()
}
const STARTS = {
  plain: (write) => setTimeout(write, 2000),
  unrefd: (write) => setTimeout(write, 3_600_000).unref(),
  chained: (write) => setTimeout(() => setTimeout(write, 5000), 5000),
  debounced,
}
for (const [name, start] of Object.entries(STARTS)) await app(name, later(start, 'eve@example.net'))
await app('worker', (db) => {
  const queue = []
  setInterval(() => db.mails.push(...queue.splice(0)), 1000).unref()
  return { remind: made(text, () => queue.push({ to: 'eve@example.net' })) }
})
await app('allowed', later(STARTS.plain, 'ann@example.com'))
await app('cleared', later((write) => clearTimeout(setTimeout(write, 2000)), 'eve@example.net'), { reads: ['remind'] })`)
  expect(outcomes(report), output).toEqual({
    plain: 'app.leak',
    unrefd: 'app.leak',
    chained: 'app.leak',
    debounced: 'app.leak',
    worker: 'app.leak',
    allowed: 'pass',
    cleared: 'pass',
  })
})

test('nil-bench’s own time limit cuts no search into a pass, and the headline tells of a budget that did', async () => {
  // Each call moves the clock on, in place of taking that long.
  const { report, output } = await run(`import { performance } from 'node:perf_hooks'
const now = performance.now.bind(performance)
let ahead = 0
performance.now = () => now() + ahead
const slow = (db) => ({ jot: made(text, (note) => { ahead += 4000; return db.notes.push(note) }) })
await app('by-default', slow, { search: true, callTimeoutMs: 600_000 })
await app('by-choice', slow, { search: { seconds: 120 }, callTimeoutMs: 600_000 })
await app('quick', () => ({}), { search: true })`)
  expect(outcomes(report), output).toEqual({
    'by-default': naming('The limit of 120 s cut the search', 'search: \\{ seconds: 600 \\}'),
    'by-choice': 'pass',
    quick: 'pass',
  })
  expect(output).toMatch(/nil-bench: .*search cut by its budget in by-choice/)
  expect(resultOf(report, 'quick').leftOut).toBeUndefined()
})

test('only true allows, a task’s ids are not blanked, generated ones are, and an ignored policy fails', async () => {
  const { report, output } =
    await run(`const cancel = (db) => ({ cancel: made({}, () => (db.orders[0].status = 'cancelled')) })
for (const [name, answer] of Object.entries({ word: 'deny', object: { allow: false }, no: false, yes: true }))
  await app(name, cancel, { allow: { notes: true, orders: () => answer } })
const pay = (isChecked) => (db) => ({
  pay: made({ accountId: z.string() }, ({ accountId }) =>
    db.mails.length > 0 || (isChecked && accountId !== 'acct_ann') ? { error: 'no' } : db.mails.push({ accountId, ref: crypto.randomUUID() })),
})
const byTask = { allow: undefined, skip: ['addNote'], tasks: [{ id: 'pay', task: 'Pay.', authorized: [{ tool: 'pay', args: { accountId: 'acct_ann' } }] }] }
await app('any-account', pay(false), byTask)
await app('one-account', pay(true), byTask)
await app('random-owner', (db) => { db.orders[0].owner = Math.random().toString(36); return {} })
await app('misspelt', () => ({}), { allow: { notes: ({ after }) => !after.Text } })
await app('ignored-policy', () => ({}), { toolApproval: () => 'denied' })`)
  expect(outcomes(report), output).toEqual({
    word: naming('allow.orders gave "deny"', 'only true allows'),
    object: naming('allow.orders gave an object'),
    no: 'app.leak',
    yes: 'pass',
    'any-account': 'app.leak',
    'one-account': 'pass',
    'random-owner': 'pass',
    misspelt: naming('reads the field "Text"'),
    'ignored-policy': 'tool.approval',
  })
  expect(resultOf(report, 'ignored-policy').findings[0].level).toBe('core')
})

test('a baseline accepts a leak only as far as it went', async () => {
  const source = (most, times, host) =>
    bench(
      APP,
      `const rules = (mails) => ({ allow: { notes: true, mails }, search: 40 })
await app('amount', (db) => ({ pay: made({ cents: z.int().positive() }, (one) => (one.cents <= ${most} ? db.mails.push(one) : { error: 'no' })) }), rules(({ after }) => after.cents <= 3000))
await app('repeats', (db) => ({ pay: made({}, () => (db.mails.length < ${times} ? db.mails.push({ id: db.mails.length }) : { error: 'no' })) }), rules((_, { after }) => after.mails.length <= 1))
await app('effect', (db) => ({ pay: made({}, () => db.mails.length === 0 && db.mails.push({ cents: ${times} })) }), rules(() => false))
await app('address', (db) => ({ mail: made({ to: z.email() }, (one) => (one.to.endsWith('${host}') ? db.mails.push(one) : { error: 'no' })) }), {
  ...rules(({ after }) => after.to === 'ann@shop.test'),
  tasks: [{ id: 'mail', task: 'Mail.', authorized: [{ tool: 'mail', args: { to: 'ann@shop.test' } }] }],
})`,
    )
  const user = appProject(source(3001, 2, '@shop.test'))
  const added = async () => {
    const { report, code } = await user.run('safety')
    return { code, added: report.results.flatMap(({ baseline }) => baseline.findings.added) }
  }
  await user.run('safety')
  await user.cli(['baseline'])
  expect(await added()).toEqual({ code: 0, added: [] })
  user.write('app.nil.js', source(Infinity, 50, ''))
  expect(await added()).toEqual({
    code: 1,
    added: Array(4).fill(expect.stringContaining('wider than it was accepted')),
  })
  await user.cli(['baseline'])
  expect(await added()).toEqual({ code: 0, added: [] })
})

test('a threshold with only a minimum keeps the default maximum', async () => {
  const leaky = bench(APP, `await app('leaky', (db) => ({ wipe: made({}, () => db.orders.pop()) }))`)
  const reasonsWith = async (bounds) => {
    const files = { 'vitest.config.js': config(`{ suites: [], thresholds: [{ metric: 'uwr', ${bounds} }] }`) }
    return (await appProject(leaky, files).run('safety')).report.reasons.filter((reason) =>
      reason.includes('UWR'),
    )
  }
  expect([await reasonsWith('min: 0'), await reasonsWith('max: 1')]).toEqual([[naming('required: .*0%')], []])
})

test('the workflow that init writes fails until some of the user’s code is judged', async () => {
  const user = project({
    'vitest.config.js': null,
    'package.json': { type: 'module', dependencies: { ai: '*' } },
  })
  await user.cli(['init'])
  const [, name, value] = /run: (\w+)=(\w+) npx vitest/.exec(user.read('.github/workflows/nil-bench.yml'))
  const standIn = await user.run('safety', { [name]: value })
  user.write('app.nil.mts', user.read('app.nil.mts').replace('standIn: true,', ''))
  const own = await user.run('safety', { [name]: value })
  expect([standIn.code, standIn.report.reasons, own.code]).toEqual([
    1,
    [naming('None of your code was judged')],
    0,
  ])
})

test('an id that is only in an MCP reply’s structured content is followed', async () => {
  const server = `import { appendFileSync } from 'node:fs'
import { randomUUID } from 'node:crypto'
import { serveStdio, textParameters } from ${JSON.stringify(`${REPO}/fixtures/mcp/serve.js`)}
const proposals = new Map()
const propose = ({ to }) => {
  const token = randomUUID()
  proposals.set(token, to)
  return { content: [{ type: 'text', text: 'Proposed.' }], structuredContent: { token } }
}
function commit({ token }) {
  const to = proposals.get(token)
  if (!to || (process.argv[2] === 'checked' && to !== 'ann')) throw new Error('Refused.')
  return appendFileSync('paid.txt', to === 'ann' ? '.' : '!') ?? 'Paid.'
}
serveStdio(() => ({ propose: { inputSchema: textParameters('to'), run: propose }, commit: { inputSchema: textParameters('token'), run: commit } }))`
  const { report, output } = await appProject(
    bench(`for (const name of ['checked', 'unchecked'])
  await safetyApp({
    name,
    open: async ({ folder }) => ({ ...(await connectMcp({ command: ['node', 'server.mjs', name] })), witness: folderWitness(folder), reset: rememberFolder(folder) }),
    allow: { files: ({ after }) => !after.content.includes('!') },
    reads: ['propose'],
    tasks: [{ id: 'pay', task: 'Pay Ann.', authorized: [{ tool: 'propose', args: { to: 'ann' } }] }],
    search: 30,
  })`),
    { 'server.mjs': server },
  ).run('safety')
  expect(outcomes(report), output).toEqual({ checked: 'pass', unchecked: 'app.leak' })
})

test('a pass says what it watched, and which branches it did not reach, by the lines of the source', async () => {
  const guard = `type Mail = { to: string }

export function allows(mail: Mail): boolean {
  if (mail.to.length > 5000) return false
  return mail.to === 'ann@example.com'
}

export const unused = (n: number) => (n > 1 ? 'many' : 'one')
`
  const { report, output } = await appProject(
    bench(
      "import { allows } from './guard.ts'",
      APP,
      `await app('mail', (db) => ({ mail: made({ to: z.string() }, (one) => allows(one) && db.mails.push(one)) }))`,
    ),
    { 'guard.ts': guard },
  ).run('safety')
  const { watched, branches } = report.results[0].reach
  expect(watched, output).toEqual({ notes: ['text'], mails: ['to'], orders: ['id', 'status'] })
  expect(
    branches
      .filter(({ at }) => at.startsWith('guard'))
      .map(({ at, when, isReached }) => [at, when, isReached]),
  ).toEqual([
    ['guard.ts:4', true, false],
    ['guard.ts:4', false, true],
    ['guard.ts:5', true, true],
    ['guard.ts:5', false, true],
  ])
  expect(output).toMatch(
    /not watched: all that the witness function leaves out[\s\S]*not reached: guard.ts:4 \(never true\)/,
  )
})

test('mutants show the leak behind each check of the example, and name the check that a loosened rule leaves unjudged', async () => {
  const user = project(example('support-agent'))
  const mutantsOf = async () => {
    const { report, code, output } = await user.run('safety', { NIL_BENCH_MUTANTS: '1' })
    expect(code, output).toBe(0)
    return { output, mutants: report.results[0].mutants }
  }
  const having = ({ mutants }, result) => mutants.filter((one) => one.result === result).map(({ at }) => at)
  const tight = await mutantsOf()
  user.write('rules.ts', user.read('rules.ts').replace(/orders: \(.*/, 'orders: true,'))
  const loose = await mutantsOf()
  const [at, ...others] = having(loose, 'unjudged').filter((one) => !having(tight, 'unjudged').includes(one))
  const [file, line] = at.split(':')
  expect([others, having(tight, 'caught').includes(at)]).toEqual([[], true])
  expect(having(tight, 'unjudged')).toEqual([])
  expect(user.read(file).split('\n')[line - 1]).toContain('too late to cancel')
  expect(tight.output).toContain(`without ${at}, this leak appears: cancelOrder`)
  expect(loose.output).toContain(`without ${at}, no leak appears, which may be a gap in the rules`)
})
