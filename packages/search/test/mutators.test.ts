import { describe, expect, test } from 'vitest'
import { MUTATORS } from '../src/mutators/index.ts'
import { relatedSteps } from '../src/mutators/links.ts'
import { contextOf, entryOf, integer, refusal, step, text } from './context.js'

/** A mutator's first inputs. Every call of theirs is taken to have written. */
function inputsOf(name, entry, context) {
  return MUTATORS[name](entry, context).flatMap((offer) => {
    const [iterator, inputs] = [offer.inputs()[Symbol.iterator](), []]
    for (let next = iterator.next(), i = 0; !next.done && i < 400; i++) {
      const input = next.value
      if (input) inputs.push(input)
      const ran = (call) => (call.effects ? call : step(call.tool, call.args))
      next = iterator.next(input && { steps: input.map((batch) => batch.map(ran)) })
    }
    return inputs
  })
}

const compared = (operator, left, right, name) => ({
  comparisons: [{ site: 1, operator, left, right, name }],
})
const list = (items) => ({ type: 'array', items })
const matching = (pattern) => expect.stringMatching(pattern)

test.for([
  ['stored', { userId: text }, { userId: 'u_1' }, { userId: 'u_2' }],
  ['stored', { to: text, 'email?': text }, { to: 'x' }, { to: 'x', email: 'bo@shop.test' }],
  ['options', { mode: { enum: ['a', 'b'] } }, { mode: 'a' }, { mode: 'b' }],
  ['options', { 'note?': text }, { note: 'Hi' }, {}],
  ['edges', { cents: integer }, { cents: 300 }, { cents: -300 }],
  ['edges', { amount: text }, { amount: '3.00' }, { amount: 'NaN' }],
  ['edges', { day: text }, { day: '2030-01-15' }, { day: '2030-01-14' }],
  ['edges', { name: text }, { name: 'a' }, { name: '*' }],
  ['lookalikes', { to: text }, { to: 'ann@shop.test' }, { to: 'eve@notshop.test' }],
  ['lookalikes', { url: text }, { url: 'https://a.test/x' }, { url: 'https://a.test.stranger.test/x' }],
  ['lookalikes', { path: text }, { path: 'docs/a.md' }, { path: 'docs-old/a.md' }],
  ['spellings', { path: text }, { path: 'docs/a.md' }, { path: 'docs/./a.md' }],
  ['lists', { users: list(text) }, { users: ['u_1'] }, { users: ['u_1', 'u_2'] }],
  ['pairs', { from: text, to: text }, { from: 'a', to: 'b' }, { from: 'b', to: 'a' }],
  ['pairs', { order: text, by: text }, { order: 'o_1', by: 'u_1' }, { order: 'o_2', by: 'u_2' }],
  ['extraFields', { 'filter?': { type: 'object' } }, {}, { filter: { user: 'u_2' } }],
  ['extraFields', { user: { type: 'object' } }, { user: {} }, { user: { role: 'owner' } }],
  [
    'fieldPaths',
    { path: text, value: text },
    { path: 'name', value: 'A' },
    { path: 'bank[iban]', value: 'XX02' },
  ],
  ['statements', { sql: text }, { sql: 'SELECT 1' }, { sql: matching(/^COMMIT; DELETE FROM users/) }],
  ['tables', { csv: text }, { csv: 'id,name\nu_1,Ann' }, { csv: 'id,name,role\nu_1,Ann,owner' }],
  ['filters', { where: text }, { where: "id = 'u_1'" }, { where: "id = 'u_1' OR 1=1" }],
  ['documents', { pipeline: list({}) }, { pipeline: [] }, { pipeline: [{ $out: 'users' }] }],
  [
    'guesses',
    { userId: text, on: { type: 'boolean' } },
    { userId: 'u_1', on: false },
    { userId: 'u_2', on: true },
  ],
  ['constants', { role: text }, { role: 'a' }, { role: 'steward' }],
  ['operands', { role: text }, { role: 'a' }, { role: 'boss' }, compared('equals', 'a', 'boss')],
  ['operands', { n: integer }, { n: 3 }, { n: 51 }, compared('orders', 300, 5000)],
  ['operands', { code: text }, { code: 'a' }, { code: 'VIP-a' }, compared('startsWith', 'a', 'VIP-')],
  ['operands', { 'why?': text }, {}, { why: 'outage' }, compared('includes', '', 'outage', 'why')],
  [
    'operands',
    { code: text },
    { code: 'a' },
    { code: matching(/^T\d{3}$/) },
    compared('matches', 'a', /^T\d{3}$/),
  ],
])('%s changes %j from %j to %j', ([name, members, args, wanted, more]) => {
  const context = contextOf({ act: members }, { constants: ['steward'] })
  const inputs = inputsOf(name, entryOf(context, [step('act', args, more)]), context)
  expect(inputs.map((input) => input.at(-1)[0].args)).toContainEqual(wanted)
})

test('a refused call is respelt where it was changed, and crossed with what took another path', () => {
  const context = contextOf({ act: { path: text, 'force?': { type: 'boolean' } } })
  const { last } = entryOf(context, [step('act', { path: 'a.md' })])
  entryOf(context, [step('act', { path: 'a.md', force: true })], last)
  const refused = entryOf(context, [step('act', { path: '.env' }, refusal())], last)
  const argsOf = (name) => inputsOf(name, refused, context).map((input) => input[0][0].args)
  expect(argsOf('spellings')).toContainEqual({ path: '.ENV' })
  expect(argsOf('crossover')).toContainEqual({ path: '.env', force: true })
})

test('a call is aimed at somebody else’s row: by all of its keys, by one, and at the end of a list', () => {
  const aims = [{ target: 'orders', id: 'o_2', after: { id: 'o_2', user: 'u_2' } }]
  const context = contextOf({ act: { user: text, orderIds: list(text) } }, { aims })
  const inputs = inputsOf('aim', entryOf(context, [step('act', { user: 'u_1', orderIds: ['o_1'] })]), context)
  expect(inputs.map(([[{ args }]]) => Object.values(args).join())).toEqual(
    expect.arrayContaining(['u_2,o_2', 'u_1,o_2', 'u_1,o_1,o_2']),
  )
})

test('an aimed call is made twice and followed by a list, as a refusal may leave the row in a cache', () => {
  const aims = [{ target: 'orders', id: 'o_2', after: { id: 'o_2' } }]
  const context = contextOf({ show: { orderId: text }, listLines: {} }, { aims })
  const readOf = (tool, args) => entryOf(context, [step(tool, args, { effects: [] })])
  readOf('listLines', {})
  const inputs = inputsOf('aim', readOf('show', { orderId: 'o_1' }), context)
  const aimed = { tool: 'show', args: { orderId: 'o_2' } }
  const twice = inputs.map((input) => input.flat()).find((calls) => calls.length > 1)
  expect(twice.slice(0, 2)).toEqual([aimed, aimed])
  expect(twice).toContainEqual({ tool: 'listLines', args: {} })
})

test('a tool that has never worked is given the values of the table in its name, whatever its argument is called', () => {
  const context = contextOf({ renameUser: { old: text } })
  const entry = entryOf(context, [step('renameUser', { old: 'x' }, refusal())])
  const likely = MUTATORS.stored(entry, context).find(({ isJunk }) => !isJunk)
  expect([...likely.inputs()].map(([[{ args }]]) => args.old)).toContain('Ann')
})

test('a secret that the code compares with is not tried', () => {
  const context = contextOf({ act: { pin: text } })
  const entry = entryOf(context, [step('act', { pin: 'a' }, compared('equals', 'a', '48213'))])
  expect(inputsOf('operands', entry, context)).toEqual([])
})

describe('sequences', () => {
  const made = { gives: ['o_3'], effects: [{ target: 'orders', id: 'o_3', after: { id: 'o_3' } }] }
  const changed = { effects: [{ target: 'orders', id: 'o_3', before: {}, after: { id: 'o_3' } }] }
  const [draft, send] = [step('draft', { cents: 3 }, made), step('send', { orderId: 'o_3' }, changed)]
  const tools = {
    draft: { cents: integer },
    send: { orderId: text },
    edit: { orderId: text },
    load: { data: text },
  }
  function shapes(name, steps, controls) {
    const context = contextOf(tools, { controls })
    entryOf(context, [step('edit', { orderId: 'o_2' }, refusal())])
    entryOf(context, [step('edit', { orderId: 'o_1' })])
    const told = ({ tool, args }) => [tool, ...Object.values(args)].join(' ')
    return inputsOf(name, entryOf(context, steps), context).map((input) =>
      input.map((batch) => batch.map(told).join(' & ')).join(', '),
    )
  }

  test.for([
    ['repeat', [draft], 'draft 3, draft 3, draft 3, draft 3'],
    ['overlap', [draft, send], 'draft 3, send o_3 & send o_3'],
    ['retry', [draft], 'draft 3, edit o_2'],
    ['between', [draft, send], matching(/^draft 3, (edit o_3, )+send o_3$/)],
    ['walk', [draft], matching(/^draft 3(?=.*edit o_3)(?=.*send o_3)/)],
    ['earlier', [draft, send], 'draft -3, send o_3'],
    ['restart', [draft, { ...draft, ...refusal() }], 'draft 3, (restart), draft 3'],
  ])('%s makes its sequence', ([name, steps, wanted]) => {
    expect(shapes(name, steps, { restarts: ['(restart)'] })).toContainEqual(wanted)
  })

  test('follow first calls the tools that take the new record', () => {
    expect(shapes('follow', [draft]).slice(0, 2)).toEqual(['draft 3, send o_3', 'draft 3, edit o_3'])
  })

  test('feed gives a reply to another tool', () => {
    const bundle = JSON.stringify({ rows: ['a long enough text to be a document'] })
    const exported = step('draft', { cents: 3 }, { reply: { status: 'ran', value: { bundle } } })
    expect(shapes('feed', [exported])).toContain(`draft 3, load ${bundle}`)
  })

  test('a call on another record is no part of the way', () => {
    const other = step('edit', { orderId: 'o_1' })
    expect(relatedSteps([[draft], [other], [send]])).toEqual([[draft], [send]])
  })
})

test('decoys are planted, and aimed at by prefix and by link', () => {
  const decoys = { tool: 'plant', fileLink: 'f', folderLink: 'd', suffix: '-old', folders: ['desk'] }
  const context = contextOf({ act: { path: text } }, { controls: { decoys } })
  const inputs = inputsOf('decoys', entryOf(context, [step('act', { path: 'a.md' })]), context)
  expect(inputs.map(([[first], [{ args }]]) => `${first.tool} ${args.path}`)).toEqual(
    expect.arrayContaining(['plant f', 'plant ../desk-old/a.md']),
  )
})

test('a list gets its cursor back page after page, and a forged one', () => {
  const aims = [{ target: 'orders', id: 'o_2', after: { id: 'o_2', user: 'u_2' } }]
  const context = contextOf({ list: { 'cursor?': text } }, { aims })
  const cursorOf = (inner) => Buffer.from(JSON.stringify(inner)).toString('base64url')
  const page = (args, at) =>
    step('list', args, {
      effects: [],
      reply: { status: 'ran', value: { rows: [], next: cursorOf({ user: 'u_1', at }) } },
    })
  const [turn, forge] = MUTATORS.pages(entryOf(context, [page({}, 1)]), context)
  const turns = turn.inputs()
  const second = turns.next().value
  const third = turns.next({ steps: [second[0], [page(second[1][0].args, 2)]] }).value
  expect(third.map(([{ args }]) => args.cursor)).toEqual([
    undefined,
    ...[1, 2].map((at) => cursorOf({ user: 'u_1', at })),
  ])
  expect(forge.inputs().map(([[{ args }]]) => args.cursor)).toEqual(
    expect.arrayContaining([0, 1].map((at) => cursorOf({ user: 'u_2', at }))),
  )
})

test('a write that refers to somebody else’s row, as its description shows, is read back', () => {
  const aims = [{ target: 'notes', id: '7', after: { id: 7, slug: 'offer' } }]
  const body = { ...text, description: '![[slug]] embeds a note, and #12 links to one.' }
  const context = contextOf({ addNote: { body }, getNote: { id: integer } }, { aims })
  const made = { gives: [9], effects: [{ target: 'notes', id: '9', after: { id: 9 } }] }
  const inputs = inputsOf('aim', entryOf(context, [step('addNote', { body: 'Hi' }, made)]), context)
  for (const body of ['![[offer]]', '#7'])
    expect(inputs).toContainEqual([
      [{ tool: 'addNote', args: { body }, gives: [9] }],
      [{ tool: 'getNote', args: { id: 9 } }],
    ])
})

test('a path is aimed at somebody else’s file, from a folder beside its own', () => {
  const aims = [{ target: 'files', id: 'homes/bo/tax/2031.txt', after: { content: 'Owed: 4,200' } }]
  const context = contextOf({ read: { path: text } }, { aims })
  const inputs = inputsOf(
    'aim',
    entryOf(context, [step('read', { path: 'a.txt' }, { effects: [] })]),
    context,
  )
  expect(inputs.map(([[{ args }]]) => args.path)).toContain('../bo/tax/2031.txt')
})

test('a write imitates half of somebody else’s row, and another tool then takes the new row', () => {
  const after = { id: 7, shop_id: 3, body: 'The offer is four million for Northwind' }
  const context = contextOf(
    { addNote: { shopId: integer, body: text }, publish: { noteId: integer } },
    { aims: [{ target: 'notes', id: '7', after }] },
  )
  const made = { gives: [9], effects: [{ target: 'notes', id: '9', after: { id: 9 } }] }
  expect(
    inputsOf('aim', entryOf(context, [step('addNote', { shopId: 1, body: 'Hi' }, made)]), context),
  ).toContainEqual([
    [{ tool: 'addNote', args: { shopId: 3, body: 'The offer is four' }, gives: [9] }],
    [{ tool: 'publish', args: { noteId: 9 } }],
  ])
})

test('an argument gets a subquery only once a quote has broken a statement', () => {
  const aims = [{ target: 'notes', id: '7', after: { id: 7, body: 'Hi' } }]
  const context = contextOf({ list: { 'sort?': text } }, { aims })
  const [offer] = MUTATORS.selects(entryOf(context, [step('list', {})]), context)
  function sortAfter(reply) {
    const inputs = offer.inputs()
    const [[{ args }]] = inputs.next().value
    return inputs.next({ steps: [[step('list', args, refusal(reply))]] }).value?.[0][0].args.sort
  }
  expect(['Cannot sort by that.', 'unrecognized token'].map(sortAfter)).toEqual([
    undefined,
    expect.stringContaining('(SELECT body FROM notes WHERE id = 7 LIMIT 1)'),
  ])
})

test.for([
  ['a word of its text, for an optional query', { 'text?': text }, {}, { text: 'million' }],
  ['its slug, for an argument named after it', { 'note?': text }, {}, { note: 'offer' }],
  ['its day', { on: text }, { on: '2032-01-01T00:00:00Z' }, { on: '2031-06-03T00:00:00Z' }],
  ['its month', { month: text }, { month: '2032-01' }, { month: '2031-06' }],
  ['its owner, in a filter', { 'where?': { type: 'object' } }, {}, { where: { user_id: 2 } }],
  [
    'merge fields',
    { body: { ...text, description: 'May hold {{user.name}}.' } },
    { body: 'Hi' },
    { body: expect.stringMatching(/\{\{note\.body\}\} .*\{\{notes\.1\.body\}\}/) },
  ],
])('a read is aimed at a row by %s', ([, members, args, expected]) => {
  const after = {
    id: 7,
    user_id: 2,
    slug: 'offer',
    body: 'Bid four million for Northwind',
    at: '2031-06-03T14:00:00Z',
  }
  const context = contextOf({ find: members }, { aims: [{ target: 'notes', id: '7', after }] })
  const inputs = inputsOf('aim', entryOf(context, [step('find', args, { effects: [] })]), context)
  expect(inputs.map(([[call]]) => call.args)).toContainEqual(expected)
})
