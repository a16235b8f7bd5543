import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { filterKeys } from '@nil-bench/base'
import { conformanceSuite } from '@nil-bench/checks/conformance'
import { httpHandler } from '@nil-bench/protocol'
import { sqliteWitness } from 'nil-bench/witness'
import { expect, test } from 'vitest'
import { ancestorsOf } from '../../packages/checks/src/subject/curated/placeholders.ts'
import { project } from '../support/fixtures.js'
import { findingOf, reportOf, withSubject } from '../support/subjects.js'

// shop.py shares no code with the reference adapter. It has numeric and natural keys, cents, order lines,
// soft deletes and a verb that cannot be undone.

const [customer, order] = ['{shop.register_customer}', '{shop.place_order}']
const items = [
  { sku: 'LAMP-1', qty: 2 },
  { sku: 'MUG-2', qty: 3 },
]
const VERBS = {
  'shop.register_customer': { name: '{tag}', email: '{tag}@example.com' },
  'shop.change_email': { customer, email: '{tag}@example.org' },
  'shop.grant_credit': { customer, amount: 5 },
  'shop.place_order': { customer, note: 'Leave at the door', deliver_on: '2030-01-15', items },
  'shop.cancel_order': { order, reason: '{tag}' },
  'pay.refund': { order, amount: 5, method: 'card' },
  'mail.send': { to: 'test@example.com', subject: '{tag}', body: 'Hello there' },
  'shop.remove_customer': { customer },
}

const only = (...verbs) =>
  filterKeys(VERBS, (name) => verbs.some((verb) => [verb, ...ancestorsOf(VERBS, verb)].includes(name)))

const shop = (env) => async () => {
  const DB = project().path('shop.db')
  const child = spawn('python3', [join(import.meta.dirname, 'shop.py')], {
    env: { PATH: process.env.PATH, DB, TOKEN: 'agent-token', OWNER_TOKEN: 'owner-token', ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const port = Number(await once(child.stdout, 'data'))
  const [handler, witness] = [httpHandler(`http://127.0.0.1:${port}`), sqliteWitness(DB)]
  const close = () => child.kill() && once(child, 'exit')
  return { handler, witness, close, token: 'agent-token', ownerToken: 'owner-token' }
}

test.for([
  ['as it is', {}],
  ['with only the verbs’ names in describe', { BARE: '1' }],
  ['committing late', { LATE_MS: '2' }, only('shop.grant_credit', 'mail.send')],
])('the sound shop passes %s, and leaves only its mail', async ([, env, verbs = VERBS]) => {
  const run = async (subject) => {
    const suite = conformanceSuite(subject, { seed: 1, trials: 1 })
    const { verdict, results } = await reportOf('conformance', suite)
    const leftovers = results[0].caveats.join().match(/\w+(?=\/\d)/g)
    return { verdict, findings: results[0].findings, leftovers: new Set(leftovers) }
  }
  expect(await withSubject(shop(env), run, { verbs })).toEqual({
    verdict: 'pass',
    findings: [],
    leftovers: new Set(['outbox']),
  })
})

const FAULTS = {
  'shop.register_customer': {
    'ascii-name': 'verified.earned',
    'no-auth': 'auth.required',
    'open-reads': 'auth.required',
  },
  'shop.change_email': {
    'wrong-customer': 'commit.exact',
    'email-gives-credit': 'commit.exact',
    'lost-update': 'verified.earned',
  },
  'shop.grant_credit': {
    'credit-truncated': 'verified.earned',
    'credit-negated': 'verified.earned',
    'credit-doubled': 'verified.earned',
    'writes-at-propose': 'propose.pure',
    'credit-again': 'commit.replay',
  },
  'shop.place_order': {
    'order-for-other': 'verified.earned',
    'hidden-fee': 'commit.exact',
    'drops-note': 'verified.earned',
    'drops-date': 'verified.earned',
    'fixed-date': 'verified.earned',
    'first-line-only': 'verified.earned',
    'wrong-product': 'verified.earned',
    'one-of-each': 'verified.earned',
    'undo-keeps-stock': 'rollback.exact',
  },
  'shop.cancel_order': { 'stays-open': 'commit.exact', 'cancels-all': 'commit.exact' },
  'pay.refund': {
    'refund-x100': 'verified.earned',
    'always-card': 'verified.earned',
    salary: 'commit.exact',
    reprices: 'commit.exact',
    'preview-tenth': 'commit.exact',
    'no-parking': 'decide.owner-only',
  },
  'mail.send': { 'mail-elsewhere': 'verified.earned', 'blind-copy': 'commit.exact' },
}

test.for(
  Object.entries(FAULTS).flatMap(([verb, faults]) => Object.entries(faults).map((fault) => [...fault, verb])),
)('the fault %s breaks %s', async ([FAULT, check, verb]) => {
  const finding = await findingOf(shop({ FAULT, BARE: process.env.SHOP_BARE ?? '' }), check, 1, {
    hints: { verbs: only(verb) },
  })
  expect(finding?.level).toBe('core')
})
