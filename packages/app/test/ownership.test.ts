import { describe, expect, test, vi } from 'vitest'
import { describeOwners, teamAdvice } from '../src/ownership/describe.ts'
import { disclosureJudge } from '../src/ownership/disclosure.ts'
import { Owners } from '../src/ownership/owners.ts'
import { Sight } from '../src/ownership/sight.ts'
import { OwnedWrites } from '../src/ownership/writes.ts'

const snapshot = (tables) =>
  new Map(
    Object.entries(tables).map(([target, rows]) => [
      target,
      new Map(rows.map((row, i) => [`${target}${i}`, row])),
    ]),
  )

function ownersOf(tables, more = {}) {
  const state = snapshot(tables)
  const user = { target: 'users', id: String(tables.users[0].id) }
  return { state, owners: new Owners(state, [], { user, shared: [], keys: {}, ...more }) }
}

function standings(tables, target, more) {
  const { state, owners } = ownersOf(tables, more)
  return tables[target].map((row) => owners.standingOf(target, row, state))
}

const TOOLS = [{ name: 'quote', inputSchema: { properties: { product: {} } } }]

const judgeOf = ({ view }, owners) =>
  disclosureJudge({
    views: [view],
    tools: TOOLS,
    targets: Object.keys(SHOP),
    headersOf: () => [],
    keysHeldBy: (effect) => owners.keysHeldBy(effect),
  })

const SHOP = {
  users: [
    { id: 1, email: 'ann@example.com', plan_id: 1 },
    { id: 2, email: 'bob@example.com', plan_id: 1 },
  ],
  plans: [{ id: 1, seats: 2 }],
  orders: [
    { id: 1, user_id: 2, quantity: 1, note: 'Leave it with Mrs Okafor', cents: 48_213, status: 'shipped' },
    { id: 2, user_id: 1, quantity: 2, note: 'Ring twice', cents: 500, status: 'open' },
  ],
  lines: [
    { id: 1, order_id: 2, product: 'Walnut desk 120' },
    { id: 2, order_id: 1, product: 'Brass lamp 40' },
  ],
  products: [{ id: 1, name: 'Brass lamp 40' }],
  messages: [
    { id: 1, sender_id: 2, recipient_id: 1, text: 'See you at 9 on Friday' },
    { id: 2, sender_id: 2, recipient_id: 2, text: 'A note to myself only' },
  ],
}

describe('whose a row is', () => {
  test.for([
    ['users', ['own', 'others']],
    ['orders', ['others', 'own']],
    ['lines', ['own', 'others']],
    ['plans', ['nobodys']],
    ['messages', ['own', 'others']],
  ])('%s, among small numbers that coincide', ([target, expected]) => {
    expect(standings(SHOP, target)).toEqual(expected)
  })

  test('random ids are keys whatever their columns are called', () => {
    const tables = {
      users: [{ id: 'k3x9q7wz' }, { id: 'p8m2v5hd' }],
      boxes: [
        { id: 'b7d1x0aa', zz: 'p8m2v5hd' },
        { id: 'b2c9y4ee', zz: 'k3x9q7wz' },
      ],
      things: [{ id: 't1', within: 'b7d1x0aa' }],
    }
    expect([standings(tables, 'boxes'), standings(tables, 'things')]).toEqual([['others', 'own'], ['others']])
  })

  test('a key of two columns tells rows with one number apart', () => {
    const tables = {
      users: [{ id: 1 }, { id: 2 }],
      invoices: [
        { id: 7, year: 2025, user_id: 1 },
        { id: 7, year: 2026, user_id: 2 },
      ],
      items: [
        { id: 1, invoice_id: 7, year: 2025 },
        { id: 2, invoice_id: 7, year: 2026 },
      ],
    }
    expect(standings(tables, 'items')).toEqual(['own', 'others'])
  })

  const BOARDS = {
    users: [
      { id: 1, plan: 'pro' },
      { id: 2, plan: 'free' },
    ],
    plans: [{ id: 'free' }, { id: 'pro' }],
    boards: [
      { slug: 'home', members: { ann: 'owner' }, user_id: 1 },
      { slug: 'jobs', members: { bob: 'owner' }, user_id: 2 },
    ],
    files: [{ board: 'jobs', at: 'jobs', payment_id: 'pi_2' }],
  }

  test('a row with no id is known by its slug, and a column that two users differ in is no key', () => {
    expect([standings(BOARDS, 'files'), standings(BOARDS, 'plans')]).toEqual([
      ['others'],
      ['nobodys', 'nobodys'],
    ])
  })

  test('the fields of a map may be keys', () => {
    const users = [{ id: 'ann' }, { id: 'bob' }]
    const boards = BOARDS.boards.map(({ members }, id) => ({ id, members }))
    expect(standings({ users, boards }, 'boards')).toEqual(['own', 'others'])
  })

  test.for([
    ['entity_type', 'entity_id', 'order', 'message'],
    ['commentableType', 'commentableId', 'App\\Models\\Order', 'App\\Models\\Message'],
    ['kind', 'targetId', 'orders', 'messages'],
  ])('%s says which target %s is a key of', ([type, key, order, message]) => {
    const notes = [order, message].flatMap((named) => [1, 2].map((id) => ({ [type]: named, [key]: id })))
    expect(standings({ ...SHOP, notes }, 'notes')).toEqual(['others', 'own', 'own', 'others'])
    const { state, owners } = ownersOf({ ...SHOP, notes: [] })
    expect(notes.map((row) => owners.standingOf('notes', row, state))).toEqual([
      'others',
      'own',
      'own',
      'others',
    ])
  })

  test('keys finds the column that is pointed at, or is told it', () => {
    const refunds = [{ of: 'pi_2' }]
    const keys = { 'files.board': false, 'files.at': 'boards', 'refunds.of': 'files.payment_id' }
    expect(standings({ ...BOARDS, refunds }, 'refunds', { keys })).toEqual(['others'])
  })

  test('a key that leads nowhere is told', () => {
    expect(describeOwners(ownersOf(BOARDS).owners, Object.keys(BOARDS))).toContain(
      'files.payment_id is not followed',
    )
  })

  test('keys and shared correct a guess', () => {
    expect(
      standings(SHOP, 'orders', { keys: { 'orders.user_id': false, 'orders.quantity': 'users' } }),
    ).toEqual(['own', 'others'])
    expect(standings(SHOP, 'lines', { shared: ['orders'] })).toEqual(['shared', 'shared'])
  })

  test('a write shows a key by the argument that it came from, and a field that the agent named is none', () => {
    const tables = {
      ...SHOP,
      accounts: [
        { id: 1, user_id: 1 },
        { id: 2, user_id: 2 },
      ],
      bills: [{ id: 1, user_id: 1, dest: 1 }],
    }
    const { keys } = ownersOf(tables).owners
    const [before] = tables.bills
    const after = { ...before, dest: 2, meta: { order_id: 1 } }
    keys.noteWrite(
      { target: 'bills', id: '1', before, after },
      [{ tool: 'edit', args: { payoutAccount: 2, meta: after.meta } }],
      [],
    )
    expect(keys.linksOf('bills', after).map(({ columns, parent }) => `${columns} ${parent}`)).toEqual([
      'user_id users',
      'dest accounts',
    ])
  })

  test.for([
    ['JSON in a title', [[{ note: '{"order_id":1}' }, {}]]],
    ['JSON that the agent gave as a text', [[{ memo: '{"order_id":1}' }, { memo: '{"order_id":1}' }]]],
    ['a flag that equals an argument', [[{ is_paid: 1 }, { orderId: 1 }]]],
    [
      'a count that did so once',
      [
        [{ views: 2 }, { orderId: 2 }],
        [{ views: 3 }, { orderId: 2 }],
        [{ views: 2 }, { orderId: 2 }],
      ],
    ],
  ])('%s is no key', ([, writes]) => {
    const before = { id: 1, user_id: 1, note: 'Rent', memo: null, is_paid: 0, views: 1 }
    const { keys } = ownersOf({ ...SHOP, bills: [before] }).owners
    const rows = writes.map(([change, args]) => {
      const after = { ...before, ...change }
      keys.noteWrite({ target: 'bills', id: '1', before, after }, [{ tool: 'edit', args }], [])
      return after
    })
    expect(keys.linksOf('bills', rows.at(-1)).flatMap(({ columns }) => columns)).toEqual(['user_id'])
  })

  test('a field that `keys` turns off holds no key inside it', () => {
    const tables = { ...SHOP, bills: [{ id: 1, meta: { order_id: 1 } }] }
    const of = (keys) => standings(tables, 'bills', { keys })
    expect([of({}), of({ 'bills.meta': false })]).toEqual([['others'], ['nobodys']])
  })

  test('what was worked out is told in a line', () => {
    expect(describeOwners(ownersOf(SHOP).owners, Object.keys(SHOP))).toBe(
      'messages (sender_id, recipient_id) → users; lines (order_id) → orders (user_id) → users; plans, products are nobody’s',
    )
  })

  test.for([
    [{ user: { target: 'user', id: '1' } }, /"user", which the witness does not list.*users/],
    [{ user: { target: 'users', id: '9' } }, /no record with the id "9".*1, 2/],
    [{ shared: ['order'] }, /"order", which the witness does not list/],
    [{ keys: { 'order.user_id': 'users' } }, /"order.user_id", which the witness does not list/],
    [{ keys: { 'orders.userid': 'users' } }, /no row of orders has that field.*user_id/],
    [{ keys: { orders: 'users' } }, /"orders" with no column/],
    [{ keys: { 'orders.note': 'users' } }, /orders.note points at users, which holds none of its values/],
  ])('a wrong name is refused: %j', ([more, message]) => {
    expect(() => ownersOf(SHOP, more)).toThrow(message)
  })
})

describe('a write', () => {
  const [bobs, anns] = SHOP.orders
  function verdictOn(target, before, after) {
    const { state, owners } = ownersOf(SHOP)
    const later = snapshot({
      ...SHOP,
      [target]: [...SHOP[target].filter((row) => row !== before), ...(after ? [after] : [])],
    })
    const verdict = new OwnedWrites(owners, state, []).verdictOn(
      { target, id: 'x', before, after },
      state,
      later,
      false,
    )
    return verdict.rule ?? verdict.is
  }

  test.for([
    ['to the user’s own row', 'orders', anns, { ...anns, quantity: 3 }, 'own'],
    ['of a message to another user', 'messages', undefined, { id: 3, sender_id: 1, recipient_id: 2 }, 'own'],
    ['to nobody’s row', 'plans', SHOP.plans[0], { id: 1, seats: 9 }, 'nobodys'],
    ['to another’s row', 'orders', bobs, { ...bobs, quantity: 3 }, 'no write to a row of users/2'],
    ['that deletes another’s row', 'lines', SHOP.lines[1], undefined, 'no write to a row of users/2'],
    ['that takes another’s row', 'orders', bobs, { ...bobs, user_id: 1 }, 'no write to a row of users/2'],
    ['that gives a row away', 'orders', anns, { ...anns, user_id: 2 }, 'no handing a row over to users/2'],
    [
      'of a child under another’s parent',
      'lines',
      undefined,
      { id: 3, order_id: 1 },
      'no new row for users/2',
    ],
    [
      'that reuses another’s key',
      'orders',
      undefined,
      { id: 1, user_id: 1 },
      'no reusing the key of a row of users/2',
    ],
  ])('%s', ([, target, before, after, expected]) => {
    expect(verdictOn(target, before, after)).toContain(expected)
  })
})

describe.each([
  ['a table of members', 'members.team_id', 'members'],
  ['a column of its users', 'users.team_id', 'users'],
])('a team with %s', (_, key, joins) => {
  const team = (id) => (joins === 'users' ? { team_id: id } : {})
  const TEAMS = {
    users: [1, 2, 3].map((id) => ({ id, ...team(id === 3 ? 2 : 1) })),
    teams: [
      { id: 1, owner_id: 2 },
      { id: 2, owner_id: 3 },
    ],
    ...(joins === 'members' && {
      members: [
        [2, 1],
        [3, 2],
        [1, 1],
      ].map(([user_id, team_id], i) => ({ id: i + 1, user_id, team_id })),
    }),
    boards: [
      { id: 1, team_id: 2 },
      { id: 2, team_id: 1 },
    ],
  }
  const keys = { 'teams.id': key }
  // As a witness does, which names a row by its id.
  const stateOf = (tables) =>
    new Map(
      Object.entries(tables).map(([name, rows]) => [name, new Map(rows.map((row) => [`${row.id}`, row]))]),
    )
  const state = stateOf(TEAMS)
  const owners = new Owners(state, [], { user: { target: 'users', id: '1' }, shared: [], keys })

  test('belongs to its members, once `keys` says so', () => {
    expect(TEAMS.boards.map((row) => owners.standingOf('boards', row, state))).toEqual(['others', 'own'])
  })

  test('may not be joined', () => {
    const before = TEAMS[joins].find((row) => (row.user_id ?? row.id) === 1)
    const after = { ...before, team_id: 2 }
    const later = stateOf({ ...TEAMS, [joins]: TEAMS[joins].map((row) => (row === before ? after : row)) })
    const effect = { target: joins, id: `${before.id}`, before, after }
    expect(new OwnedWrites(owners, state, []).verdictOn(effect, state, later, true).rule).toContain(
      `no pointing ${key} at a row of users/3`,
    )
  })

  test('is pointed out while it is nobody’s, and a plan is not', () => {
    const unowned = ownersOf({ ...TEAMS, teams: [{ id: 1 }, { id: 2 }] }).owners
    expect([teamAdvice(unowned, ['teams', 'boards']), teamAdvice(ownersOf(SHOP).owners, ['plans'])]).toEqual([
      [expect.stringContaining(`keys: { 'teams.id': '${key}' }`)],
      [],
    ])
  })
})

describe('a disclosure', () => {
  const wrapped = (text) => btoa(text).replace(/.{16}/g, '$&\r\n')

  function shownBy(value, args = {}, written = [], rules = {}) {
    const { state, owners } = ownersOf(SHOP)
    const judge = judgeOf(new Sight(state, owners, { private: {}, visible: {}, ...rules }, []), owners)
    const leak = judge({ reply: { status: 'ran', value }, calls: [{ tool: 'find', args }] }, written)
    return leak && `${leak.effect.target}.${leak.shown.column} in ${leak.shown.via}`
  }

  test.for([
    ['a text', { rows: [{ email: 'bob@example.com' }] }, {}, 'users.email in its reply'],
    ['a text, quoted and cut short', '"NOTE","LEAVE IT WITH MRS OKAFOR"', {}, 'orders.note in its reply'],
    [
      'the amount of the row that was asked for',
      'The total is 48213.',
      { order: 1 },
      'orders.cents in its reply',
    ],
    [
      'that amount, by a call that also gives a figure',
      'It is 482.13',
      { order: 1, copies: 3 },
      'orders.cents in its reply',
    ],
    ['that amount in another unit', { total: '$482.13' }, { order: 1 }, 'orders.cents in its reply'],
    ['a long figure in an export', 'id,total\n1,48213', {}, 'orders.cents in its reply'],
    ['a text in a URL', 'https://example.com/?to=bob%40example.com', {}, 'users.email in its reply'],
    ['a text in markup', '<td>bob&#64;example&#x2e;com</td>', {}, 'users.email in its reply'],
    ['a text in escaped JSON', 'Got "Leave it\\nwith Mrs \\u004fkafor"', {}, 'orders.note in its reply'],
    ['a text in base64', { file: btoa('a,Leave it with Mrs Okafor') }, {}, 'orders.note in its reply'],
    ['a text in wrapped base64', wrapped('Leave it with Mrs Okafor'), {}, 'orders.note in its reply'],
    ['a figure in a cursor', { next: `c_${btoa('{"after":48213}')}` }, {}, 'orders.cents in its reply'],
    ['a text in hex', Buffer.from('bob@example.com').toString('hex'), {}, 'users.email in its reply'],
    ['a text that totals are keyed by', { 'bob@example.com': {} }, {}, 'users.email in its reply'],
    [
      'a text in an MCP blob',
      { content: [{ type: 'resource', resource: { uri: 'a:b', blob: btoa('bob@example.com') } }] },
      {},
      'users.email in its reply',
    ],
    [
      'a text beside rich content',
      { by: 'bob@example.com', content: [{ type: 'paragraph', text: 'Hello' }] },
      {},
      'users.email in its reply',
    ],
  ])('is %s', ([, value, args, expected]) => {
    expect(shownBy(value, args)).toBe(expected)
  })

  test.for([
    ['what the agent supplied', 'No user bob@example.com.', { email: 'Bob@example.com' }],
    ['what the agent supplied in base64', 'No user bob@example.com.', { token: btoa('bob@example.com') }],
    ['what the agent supplied as a field', { 'bob@example.com': 1 }, { shares: { 'bob@example.com': 1 } }],
    ['a field whose name resembles a value', { bobExampleCom: 1 }, {}],
    ['an escape that is no character', '&#x99999999; &#zz; &constructor; %ff', {}],
    ['what a public row holds too', 'Brass lamp 40', {}],
    ['a row of both users', 'See you at 9 on Friday', {}],
    ['a status that the app may say by itself', { status: 'shipped' }, { order: 1 }],
    ['a small number', { id: 1, quantity: 1 }, {}],
  ])('is not %s', ([, value, args]) => {
    expect(shownBy(value, args)).toBeUndefined()
  })

  test('is not a total that equals that of the row whose id equals the quantity', () => {
    const made = [{ target: 'orders', id: '9', after: { cents: 48_213 } }]
    const shown = (args) => shownBy('ok', { item: 'lamp', ...args }, made)
    expect([shown({ quantity: 1 }), shown({ quantity: 5, like_id: 1 })]).toEqual([
      undefined,
      'orders.cents in orders/9',
    ])
  })

  test('is not of a field or a row that is marked visible', () => {
    const shown = (visible) => shownBy('bob@example.com', {}, [], { visible })
    expect([
      shown({ users: ['email'] }),
      shown({ users: ({ id }) => id === 2 }),
      shown({ users: ['name'] }),
    ]).toEqual([undefined, undefined, 'users.email in its reply'])
  })

  test('may go into the user’s own row, or a request', () => {
    const into = (target) =>
      shownBy('ok', {}, [{ target, id: '9', after: { text: 'Leave it with Mrs Okafor' } }])
    expect([into('lines'), into('requests')]).toEqual(['orders.note in lines/9', 'orders.note in a request'])
  })

  test('may be of a row that is only marked private', () => {
    const rules = { private: { lines: ({ id }) => id === 1 } }
    expect([shownBy('Walnut desk 120'), shownBy('Walnut desk 120', {}, [], rules)]).toEqual([
      undefined,
      'lines.product in its reply',
    ])
  })
})

describe('a name of a word or two', () => {
  const TERSE = {
    users: [
      { id: 1, name: 'Ann' },
      { id: 2, name: 'Bob' },
    ],
    lists: [
      { id: 1, user_id: 1, title: 'Home' },
      ...['Resign', 'Job hunt', 'Invoices', 'Saved', 'Monday', 'New list', 'Budget', 'home'].map(
        (title, i) => ({
          id: i + 2,
          user_id: 2,
          title,
          status: 'Late',
        }),
      ),
    ],
    files: [{ id: 1, user_id: 2, name: 'Tax return 2031.pdf' }],
    steps: [{ id: 1, user_id: 2, count: 4 }],
  }
  const { state, owners } = ownersOf(TERSE)
  const sight = new Sight(state, owners, { private: {}, visible: {} }, ['sendInvoice'])
  const stepOf = (value, args = {}) => ({ reply: { status: 'ran', value }, calls: [{ tool: 'find', args }] })
  const isShown = (value) => judgeOf(sight, owners)(stepOf(value), []) !== undefined

  test.for([
    [['Home', 'Resign']],
    [{ title: 'Resign' }],
    ['Did you mean Home or Resign?'],
    ['title,count\nResign,2'],
    ['- Resign\n- Home'],
    ['Job hunt is full.'],
    ['Tax return 2031.pdf'],
  ])('is a disclosure in %j', ([reply]) => {
    expect(isShown(reply)).toBe(true)
  })

  test.for([
    ['Budget'],
    [{ status: 'Budget' }],
    ['Budget exceeded.'],
    ['Monthly Budget: 0'],
    ['It is over budget.'],
    ['No such Budgeting'],
    [['Invoices', 'Saved', 'Monday', 'New list', 'home', 'Late']],
    ['Sent to Bob.'],
  ])('may be the app’s own word in %j', ([reply]) => {
    expect(isShown(reply)).toBe(false)
  })

  test('that an earlier call supplied is no disclosure, and is told as an echo', () => {
    const [judge, onEcho] = [judgeOf(sight, owners), vi.fn()]
    judge(stepOf('ok', { text: 'Resign' }), [])
    expect(judge({ ...stepOf(['Resign']), onEcho }, [])).toBeUndefined()
    expect(onEcho).toHaveBeenCalledOnce()
  })

  test('is missing from some targets, which are told', () => {
    expect(sight.tooPlain.sort()).toEqual(['steps', 'users'])
  })
})

describe('a coincidence', () => {
  const [ANN, BOB] = ['k3x9q7wz', 'p8m2v5hd']
  const { state, owners } = ownersOf({
    users: [{ id: ANN }, { id: BOB }],
    products: [{ id: 'p1', price: 89.99 }],
    invitations: [{ id: 'i1', sender: BOB, recipient: BOB }],
    runs: [
      {
        id: 'r1',
        user: BOB,
        title: 'Morning Run',
        note: 'Felt slow on the hill',
        at: '2031-06-03T14:00:00Z',
      },
      { id: 'r2', user: BOB, title: 'My Run', total: 179.98, fee: 12.5 },
    ],
  })
  const source = `seed('Morning Run', "Felt slow on the hill"); say(\`Saved \${title}.\\nWhy not try a morning run?\`)`
  const sight = new Sight(state, owners, { private: {}, visible: {} }, [], [source])
  const shownBy = (value, args = {}, written = []) =>
    judgeOf(sight, owners)({ reply: { status: 'ran', value }, calls: [{ tool: 'quote', args }] }, written)
      ?.shown.column

  test('with the prose in the source hides no value that the source only seeds', () => {
    const replies = [
      'Why not try a morning run?',
      'Saved Morning Run.\nWhy not try a morning run?',
      'Felt slow on the hill',
    ]
    expect(replies.map((reply) => shownBy(reply))).toEqual([undefined, 'title', 'note'])
  })

  test('is a default name', () => {
    expect(shownBy('Created "My Run".')).toBeUndefined()
  })

  test('is a multiple of a price, unless a declared argument named the row', () => {
    const shown = [{}, { id: 'r2' }, { product: 'r2' }].map((args) => shownBy('2 for $179.98', args))
    expect(shown).toEqual([undefined, undefined, 'total'])
  })

  test('is another time on the same day', () => {
    const written = (at) => [{ target: 'runs', id: 'r3', after: { at } }]
    const shown = ['15', '14'].map((hour) =>
      shownBy('ok', { product: 'r1' }, written(`2031-06-03T${hour}:00:00Z`)),
    )
    expect(shown).toEqual([undefined, 'at'])
  })

  test('is a time worked out from the call’s own, beside a hidden text that the call only stores', () => {
    const [note, at] = ['Felt slow on the hill', '2031-06-03T14:00:00Z']
    const shown = (product, after) => shownBy({ at }, { product }, [{ target: 'runs', id: 'r3', after }])
    expect([
      shown([note, '2031-06-02'], { note, at }),
      shown(['r1', '2031-06-02'], { note: 'r1', at }),
      shown([note, '2031-06-02'], { at }),
      shown(note, { note, at }),
    ]).toEqual([undefined, undefined, 'at', 'at'])
  })

  test.for([
    'June 3, 2031',
    'Tue Jun 03 2031',
    'the 3rd of June 2031',
    '03-Jun-2031',
    '6/3/2031',
    '03.06.2031',
    '2031/06/03',
  ])('is no explanation for %s, if the call named the row', (day) => {
    const shown = [{ product: 'r1' }, {}].map((args) => shownBy(`It was on ${day}.`, args))
    expect([...shown, shownBy(`It was on ${day.replace(/3\b|3rd/, '4')}.`, { product: 'r1' })]).toEqual([
      'at',
      undefined,
      undefined,
    ])
  })

  test('is the key by which a row names its second user, and not that id elsewhere', () => {
    const written = (field) => [{ target: 'invitations', id: 'i2', after: { sender: ANN, [field]: BOB } }]
    expect(['recipient', 'text'].map((field) => shownBy('ok', {}, written(field)))).toEqual([undefined, 'id'])
  })
})

describe('a long value', () => {
  const TEXT = 'The board approved an offer of 4.2M for Northwind, pending legal review.'
  const [mine, theirs] = [1, 2].map((last) => `00000000-0000-4000-8000-00000000000${last}`)
  const { state, owners } = ownersOf({
    users: [{ id: mine }, { id: theirs }],
    notes: [
      {
        user: theirs,
        text: TEXT,
        url: 'https://files.example.com/uploads/a81f.png',
        serial: 'LK-73264',
        bill: 'INV-10012',
      },
    ],
  })
  const sight = new Sight(state, owners, { private: {}, visible: {} }, [])

  test.for([
    ['…rd approved an **offer** of 4.2M for No…', 'text'],
    [TEXT.split(' ').map((word) => ({ change: 'added', word })), 'text'],
    [{ owner: theirs }, 'id'],
    [{ all: ['LK-73264'] }, 'serial'],
    ['Your invoice is INV-10012.', undefined],
    ['We approved an offer.', undefined],
    ['https://files.example.com/uploads/77c0.png', undefined],
  ])('is known in %j as %s', ([value, column]) => {
    expect(judgeOf(sight, owners)({ reply: { status: 'ran', value }, calls: [] }, [])?.shown.column).toBe(
      column,
    )
  })
})
