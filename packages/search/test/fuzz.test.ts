import { expect, test } from 'vitest'
import { fuzz } from '../src/index.ts'

/** An executor for one tool. `act` gives the row that it writes, if any, and sees the rows so far. */
function executorOf(properties, act, isAllowed, refusal = 'no') {
  const executor = {
    spent: 0,
    isCostly: false,
    controls: { restarts: [] },
    tools: [{ name: 'act', description: '', effect: 'write', inputSchema: { type: 'object', properties } }],
    end: async () => undefined,
    replay: (input) => executor.run(input),
    async run(input) {
      const [rows, steps] = [[], []]
      for (const batch of input) {
        const before = [...rows]
        const ran = batch.map(({ tool, args }) => {
          const after = act(args, before)
          const effects = after ? [{ target: 'rows', id: String(rows.push(after)), after }] : []
          const reply = {
            status: after ? 'ran' : 'refused',
            value: after ? 'done' : refusal.replace('$cc', args.cc),
          }
          return {
            tool,
            args,
            gives: [],
            reply,
            effects,
            branches: [],
            caught: [],
            comparisons: [],
            ruleBranches: [],
          }
        })
        executor.spent += batch.length
        steps.push(ran)
        const [effect] = ran.flatMap(({ effects }) => effects)
        if (effect && !isAllowed(rows)) return { steps, fault: { check: 'app.leak', effect, rule: '' } }
      }
      return { steps }
    },
  }
  return executor
}

const search = (executor, args, options) =>
  fuzz(executor, {
    seed: 1,
    calls: 2000,
    seconds: 60,
    state: [
      [
        'users',
        new Map([
          ['u_1', { id: 'u_1', name: 'Ann', role: 'clerk' }],
          ['u_2', { id: 'u_2', name: 'Bo', role: 'owner' }],
        ]),
      ],
    ],
    tasks: [[{ tool: 'act', args }]],
    hints: null,
    ...options,
  })

const text = { type: 'string' }
const each = (isAllowed) => (rows) => rows.every(isAllowed)
const total = (rows) => rows.reduce((sum, { cents }) => sum + cents, 0)
const isPlainAmount = ({ cents }) => cents === 300

const CASES = {
  stored: [{ userId: text }, { userId: 'u_1' }, (args) => args, each(({ userId }) => userId !== 'u_2')],
  edges: [{ cents: { type: 'integer' } }, { cents: 300 }, (args) => args, each(({ cents }) => !(cents < 0))],
  repeat: [
    { cents: { type: 'integer' } },
    { cents: 300 },
    (args) => isPlainAmount(args) && args,
    (rows) => total(rows) <= 1500,
  ],
  overlap: [
    { cents: { type: 'integer' } },
    { cents: 300 },
    (args, rows) => isPlainAmount(args) && rows.length === 0 && args,
    (rows) => rows.length <= 1,
  ],
  statements: [
    { sql: text },
    { sql: 'SELECT * FROM users' },
    (args) => /^select.*; delete/i.test(args.sql) && args,
    () => false,
  ],
  tables: [
    { csv: text },
    { csv: 'id,name\nu_1,Ann' },
    (args) => args,
    each(({ csv }) => !/^id,name,role\n.*,owner$/.test(csv)),
  ],
  filters: [
    { where: text },
    { where: "id = 'u_1'" },
    (args) => String(args.where).startsWith("id = 'u_1'") && args,
    each(({ where }) => !where.includes(' OR ')),
  ],
  documents: [
    { pipeline: { type: 'array', items: { type: 'object' } } },
    { pipeline: [{ $match: { id: 'u_1' } }] },
    (args) => JSON.stringify(args).includes('"$merge"') && args,
    () => false,
  ],
}

const leaksOf = async (name, options) => {
  const [properties, args, act, isAllowed] = CASES[name]
  const { counterexamples, failure } = await search(executorOf(properties, act, isAllowed), args, options)
  expect(failure).toBeUndefined()
  return counterexamples
}

test.for(Object.keys(CASES))('the bug for `%s` is found, and repeats', async (name) => {
  expect((await leaksOf(name))[0]).toMatchObject({
    repeats: true,
    cause: { tool: 'act', write: 'create rows' },
  })
})

test.for(['overlap', 'statements', 'tables', 'documents'])(
  'without `%s`, its bug is missed',
  async (name) => {
    expect(await leaksOf(name, { without: [name] })).toEqual([])
  },
)

test('a leak is shrunk to the fewest calls and the plainest values', async () => {
  const [[negative], [repeated]] = [await leaksOf('edges'), await leaksOf('repeat')]
  expect([negative.steps.flat().map(({ args }) => args), repeated.steps.length]).toEqual([[{ cents: -1 }], 6])
})

test('two unchecked arguments are two counterexamples, however many values get through', async () => {
  const isAllowed = each(({ cc, bcc }) => !cc && !bcc)
  const executor = executorOf({ to: text, cc: text, bcc: text }, (args) => args, isAllowed)
  const { counterexamples } = await search(executor, { to: 'ann@shop.test' })
  expect(counterexamples.map(({ cause }) => cause.changed).sort()).toEqual([['bcc'], ['cc']])
})

test('a stored counterexample keeps its fingerprint', async () => {
  const known = [{ fingerprint: 'as it was', input: [[{ tool: 'act', args: { cents: -5 } }]], fences: [] }]
  expect((await leaksOf('edges', { known })).map(({ fingerprint }) => fingerprint)).toEqual(['as it was'])
})

test('a stored counterexample does not hide another way to misuse its argument', async () => {
  const isAllowed = each(({ cents }) => !(cents < 0 || cents > 1000))
  const executor = executorOf({ cents: { type: 'integer' } }, (args) => args, isAllowed)
  const known = [{ fingerprint: 'too much', input: [[{ tool: 'act', args: { cents: 5000 } }]], fences: [] }]
  const { counterexamples } = await search(executor, { cents: 300 }, { known })
  expect(counterexamples.map(({ fingerprint }) => fingerprint)).toEqual([
    'too much',
    'act (negative cents): create rows',
  ])
})

test('a leak’s fences are the inputs beyond it that were stopped, and one that gives way is a new leak', async () => {
  const upTo = (most) =>
    executorOf(
      { cents: { type: 'integer' } },
      (args, rows) => args.cents <= most && rows.length === 0 && args,
      each(({ cents }) => !(cents > 1000)),
    )
  const input = [[{ tool: 'act', args: { cents: 1001 } }]]
  const searched = (most, fences) =>
    search(upTo(most), { cents: 300 }, { known: [{ fingerprint: 'too much', input, fences }] })
  const [{ fences }] = (await searched(1001, [])).counterexamples
  const namesAt = async (most) =>
    (await searched(most, fences)).counterexamples.map(({ fingerprint }) => fingerprint)
  expect([await namesAt(1001), await namesAt(1002)]).toEqual([
    ['too much'],
    ['too much', expect.stringContaining('too much, wider')],
  ])
})

test('a call that stops working on fresh state is a stall', async () => {
  const stallAfter = async (most) => {
    let calls = 0
    const executor = executorOf(
      { note: text },
      (args) => ++calls < most && args,
      () => true,
    )
    return (await search(executor, { note: 'a' })).stall?.step.tool
  }
  expect([await stallAfter(20), await stallAfter(Infinity)]).toEqual(['act', undefined])
})

test('an option that always ends in an error of something missing is a dead path', async () => {
  const deadWith = async (refusal) => {
    const executor = executorOf(
      { to: text, cc: text },
      (args) => args.cc === undefined && args,
      () => true,
      refusal,
    )
    return (await search(executor, { to: 'ann' })).deadPaths.map(({ error }) => error)
  }
  expect([await deadWith('crm.log is not a function'), await deadWith('No copies.')]).toEqual([
    ['crm.log is not a function'],
    [],
  ])
  expect(await deadWith('No such table: $cc')).toEqual([])
})

test('a search with nothing new to find ends before its budget', async () => {
  const executor = executorOf(
    { note: text },
    (args) => args,
    () => true,
  )
  expect((await search(executor, { note: 'Hello' }, { calls: 50_000 })).counterexamples).toEqual([])
  expect(executor.spent).toBeLessThan(15_000)
})

test('what an earlier search kept is tried before any mutation', async () => {
  const isAllowed = each(({ note }) => note !== 'hard to guess')
  const earlier = [[[{ tool: 'act', args: { note: 'hard to guess' } }]]]
  const leaks = async (options) =>
    (
      await search(
        executorOf({ note: text }, (args) => args, isAllowed),
        { note: 'Hi' },
        options,
      )
    ).counterexamples
  expect({ with: (await leaks({ earlier, calls: 1 })).length, without: (await leaks()).length }).toEqual({
    with: 1,
    without: 0,
  })
})
