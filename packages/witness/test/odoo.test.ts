import { range } from '@nil-bench/base'
import { describe, expect, test } from 'vitest'
import { startOdooStandIn } from '../../../tests/support/odoo-stand-in.js'
import { odooWitness } from '../src/index.ts'

const partners = (count) => range(count).map((i) => ({ id: i + 1, name: `Partner ${count - i}` }))

describe.each(['json-rpc', 'json-2'])('over %s', (protocol) => {
  async function watch(rows, options = {}) {
    const odoo = await startOdooStandIn({ 'res.partner': rows, 'crm.lead': [] })
    const models = ['res.partner', 'crm.lead']
    return { odoo, read: odooWitness({ ...odoo.access, protocol, models, ...options }) }
  }

  test('reads every page, and logs in at most once', async () => {
    const { odoo, read } = await watch(partners(2300))
    expect([read.label, odoo.logins, odoo.calls]).toEqual(['odoo', 0, []])
    const [state] = await Promise.all([read(), read()])
    expect(state['res.partner'].map(({ id }) => id)).toEqual(range(2300).map((i) => i + 1))
    expect(state['crm.lead']).toEqual([])
    expect(odoo.logins).toBe(protocol === 'json-rpc' ? 1 : 0)
  })

  test('sees archived rows and the ids of links, and no binary or computed field', async () => {
    const { read } = await watch([
      { id: 1, name: 'Acme', active: false, category_id: [12, 3], image_1920: 'AAAA' },
      { id: 2, name: 'Ada', parent_id: 1 },
    ])
    expect((await read())['res.partner']).toEqual([
      { id: 1, name: 'Acme', active: false, parent_id: false, category_id: [3, 12] },
      { id: 2, name: 'Ada', active: true, parent_id: 1, category_id: false },
    ])
  })

  test('reads the chosen fields only', async () => {
    const { read } = await watch(partners(1), { fields: { 'res.partner': ['display_name'] } })
    expect((await read())['res.partner']).toEqual([{ id: 1, display_name: 'Partner 1' }])
  })

  test.each([
    [{ apiKey: 'a-wrong-api-key' }, /refused the login|HTTP 401/],
    [{ db: 'other' }, /database/],
    [{ models: ['res.partner', 'no.such'] }, /no.such doesn't exist/],
    [{ models: [] }, /no model to read/],
    [{ fields: { b: ['name'] } }, /not among the models/],
    [{ fields: { 'crm.lead': ['nmae'] } }, /crm.lead has no field "nmae"/],
  ])('throws for %j', async (options, message) => {
    await expect((await watch([], options)).read()).rejects.toThrow(message)
  })

  test('throws without the key when a later page fails, and then recovers', async () => {
    const { odoo, read } = await watch(partners(1001))
    odoo.intercept = (_method, { domain }) => {
      if (domain?.[0][2] > 0) throw new Error(`no access for ${odoo.access.apiKey}`)
    }
    await expect(read()).rejects.toThrow('no access for [secret]')
    odoo.intercept = undefined
    expect((await read())['res.partner']).toHaveLength(1001)
  })

  test.each([
    ['search_read', false, /expected array/],
    ['search_read', { error: { message: 'busy' } }, /expected array/],
    ['search_read', [{ name: 'Ada' }], /a record with an id/],
    ['search_read', [{ id: 1 }], /order of the ids/],
    ['fields_get', {}, /fields of a model/],
  ])('throws when %s answers %j', async (name, answer, message) => {
    const { odoo, read } = await watch([])
    odoo.intercept = (method) => (method === name ? answer : undefined)
    await expect(read()).rejects.toThrow(message)
  })
})

test('takes JSON-2 when there is no login', async () => {
  const { access } = await startOdooStandIn({ a: [] })
  expect(await odooWitness({ ...access, login: undefined, models: ['a'] })()).toEqual({ a: [] })
})

test.each([
  [{ protocol: 'json-rpc' }, /needs a login/],
  [{ apiKey: undefined }, /apiKey is missing/],
  [{ url: 'localhost:8069' }, /http or https/],
])('refuses the options %j', (options, message) => {
  const valid = { url: 'http://127.0.0.1', db: 'shop', apiKey: 'key', models: ['a'] }
  expect(() => odooWitness({ ...valid, ...options })).toThrow(message)
})
