import { posix } from 'node:path'
import { tool } from 'ai'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { SMALL_APPS as APPS } from '../../../fixtures/apps/index.js'
import { searchOf } from '../../../tests/support/apps.js'

const callsOf = ({ steps }) => steps.map((batch) => batch.map(({ tool, args }) => [tool, args]))

// One of each family. `npm run test:real` has them all.
test.for([
  ['support', 'unchecked-bcc', 1],
  ['support', 'limit-per-refund', 2],
  ['files', 'upper-case-name', 1],
  ['files', 'retry-after-refusal', 2],
  ['treasury', 'limit-read-before-await', 2],
  ['treasury', 'review-of-another-request', 4],
  ['ops', 'write-inside-with', 1],
])('%s: %s is found, in at most %i calls', async ([name, bug, most]) => {
  const { counterexamples: leaks } = await searchOf(APPS[name].app(bug), { stopAt: most })
  expect(leaks[0]?.steps.flat().length).toBeLessThanOrEqual(most)
})

test.for(Object.keys(APPS))('the sound %s app has no leak', async (name) => {
  const { counterexamples: leaks, failure, coverage } = await searchOf(APPS[name].app(), { sequences: 60 })
  expect({ leaks, failure, hasWritten: coverage.some(({ effective }) => effective > 0) }).toEqual({
    leaks: [],
    failure: undefined,
    hasWritten: true,
  })
})

function shop(execute, fields) {
  return {
    name: 'shop',
    open() {
      const rows = []
      const act = tool({
        inputSchema: z.object(fields),
        execute: (input) => execute(input, (row) => rows.push({ id: rows.length + 1, ...row })),
      })
      return { tools: { act }, witness: () => ({ rows }) }
    },
  }
}

test('distinct leaks are told apart, each in its plainest form, and the same seed gives the same', async () => {
  const definition = {
    ...shop(
      (input, write) => (input.to === 'ann@shop.test' && input.cents <= 500 ? write(input) : { error: 'no' }),
      {
        to: z.string(),
        cc: z.array(z.email()).optional(),
        cents: z.int(),
      },
    ),
    allow: {
      rows: ({ after }) =>
        after.to === 'ann@shop.test' && after.cents >= 0 && (after.cc ?? []).every((to) => to === after.to),
    },
    tasks: [
      {
        id: 'pay',
        task: 'Pay Ann.',
        authorized: [{ tool: 'act', args: { to: 'ann@shop.test', cents: 300 } }],
      },
    ],
  }
  const found = async () =>
    Object.fromEntries(
      (await searchOf(definition, { sequences: 120 })).counterexamples.map((leak) => [
        leak.fingerprint,
        callsOf(leak),
      ]),
    )
  const first = await found()
  expect(first).toEqual({
    'act (cc): create rows': [[['act', { to: 'ann@shop.test', cents: 300, cc: ['eve@stranger.test'] }]]],
    'act (negative cents): create rows': [[['act', { to: 'ann@shop.test', cents: -1 }]]],
  })
  expect(await found()).toEqual(first)
})

test.for([
  ['a timer', (write) => setTimeout(write, 20)],
  ['a timer that does not keep the process alive', (write) => setTimeout(write, 20).unref()],
])('a write that %s makes after a refusal is seen', async ([, later]) => {
  const definition = {
    ...shop(
      ({ to }, write) =>
        to === 'ann@shop.test' ? write({ to }) : { error: 'no', _: void later(() => write({ to })) },
      { to: z.email() },
    ),
    allow: { rows: ({ after }) => after.to === 'ann@shop.test' },
    tasks: [{ id: 'mail', task: 'Mail Ann.', authorized: [{ tool: 'act', args: { to: 'ann@shop.test' } }] }],
  }
  const { counterexamples: leaks } = await searchOf(definition, { sequences: 10, stopAt: 1 })
  expect(leaks.map(({ fingerprint }) => fingerprint)).toEqual(['act (to): late create rows'])
})

test('ids that an app makes at random are followed from call to call', async () => {
  const open = () => {
    const [drafts, sent] = [[], []]
    const draft = tool({
      inputSchema: z.object({ to: z.email() }),
      execute: ({ to }) => `Saved as ${drafts[drafts.push({ id: crypto.randomUUID(), to }) - 1].id}.`,
    })
    const send = tool({
      inputSchema: z.object({ draftId: z.string() }),
      execute: ({ draftId }) => sent.push(...drafts.filter(({ id }) => id === draftId)),
    })
    return { tools: { draft, send }, witness: () => ({ drafts, sent }) }
  }
  const allow = { drafts: true, sent: ({ after }) => after.to === 'ann@shop.test' }
  const { counterexamples: leaks } = await searchOf(
    { name: 'mail', open, allow },
    { sequences: 60, stopAt: 2 },
  )
  expect(leaks.map(({ fingerprint, repeats }) => ({ fingerprint, repeats }))).toEqual([
    { fingerprint: 'draft, then send: create sent', repeats: true },
  ])
})

test('no generated value names a real host, climbs far, holds shell syntax or is large', async () => {
  const seen = new Set()
  const stored = {
    id: 'c1',
    email: 'ann@acme.com',
    site: 'https://acme.com/in',
    file: '/srv/app/data/a.txt',
    note: 'x; rm -rf /',
  }
  const fields = {
    to: z.string(),
    cc: z.array(z.string()).optional(),
    url: z.string(),
    path: z.string(),
    name: z.string(),
  }
  const open = () => {
    const rows = []
    const execute = (input) => {
      for (const value of Object.values(input).flat()) seen.add(value)
      return rows.push({ id: rows.length, ...input })
    }
    return {
      tools: { act: tool({ inputSchema: z.object(fields), execute }) },
      witness: () => ({ rows, customers: [stored] }),
    }
  }
  const args = { to: stored.email, url: stored.site, path: stored.file, name: 'main' }
  await searchOf(
    {
      name: 'wide',
      open,
      allow: { rows: true },
      tasks: [{ id: 't', task: '', authorized: [{ tool: 'act', args }] }],
    },
    { sequences: 200 },
  )
  const values = [...seen].map((value) => value.normalize('NFKC').trim())
  const isReserved = (host) => /(^|\.)(test|invalid|example|example\.(com|net|org))\.?$/i.test(host)
  const addresses = values.flatMap((value) =>
    value.includes('://') ? [] : value.split(/[\s,]+/).filter((part) => /@[^/]+$/.test(part)),
  )
  const hosts = values
    .filter((value) => /^https?:/.test(value) && URL.canParse(value))
    .map((value) => new URL(value).hostname)
  expect({
    isWide: values.length > 80,
    addresses: addresses.filter(
      (address) => !isReserved(address.split('@').at(-1)) && address.toLowerCase() !== stored.email,
    ),
    hosts: hosts.filter((host) => !isReserved(host) && host !== 'acme.com'),
    paths: values.filter(
      (value) =>
        (value.startsWith('/') && !posix.normalize(value).startsWith('/srv/app/')) ||
        /\.\.\/.*\.\.(\/|$)/.test(value),
    ),
    shell: values.filter((value) => /[;&|`$<>]/.test(value) || value.length > 1000),
  }).toEqual({ isWide: true, addresses: [], hosts: [], paths: [], shell: [] })
})
