import { json } from 'node:stream/consumers'
import { listen } from '@nil-bench/base'
import { closing } from './fixtures.js'

const FIELDS = {
  id: { type: 'integer', store: true },
  name: { type: 'char', store: true },
  active: { type: 'boolean', store: true },
  parent_id: { type: 'many2one', store: true },
  category_id: { type: 'many2many', store: true },
  image_1920: { type: 'binary', store: true },
  display_name: { type: 'char', store: false },
  // A virtual field, as res.users has.
  in_group_1: { type: 'boolean' },
}
const POSITIONAL = {
  search_read: ['domain', 'fields'],
  create: ['vals_list'],
  write: ['ids', 'vals'],
  unlink: ['ids'],
}
const UID = 2

const refusal = (status, name, message) => Object.assign(new Error(message), { status, name })
const described = ({ name, message }) => ({
  name,
  message,
  arguments: [message],
  context: {},
  debug: 'Traceback',
})

/**
 * The external API of Odoo as its documentation gives it, over JSON-RPC and JSON-2. It is not Odoo.
 * `models` holds the rows of each model; set `intercept` to answer a call in its place, or to throw.
 */
export async function startOdooStandIn(models) {
  const access = { db: 'shop', login: 'admin', apiKey: 'odoo-api-key-0123' }
  const odoo = { access, models, calls: [], logins: 0, intercept: undefined }

  function searchRead(rows, { domain = [], fields, limit, order, context }) {
    const cell = (row, name) => {
      if (name === 'display_name') return row.name
      const parent = name === 'parent_id' && rows.find(({ id }) => id === row.parent_id)
      return parent ? [parent.id, parent.name] : (row[name] ?? name === 'active')
    }
    const found = rows
      .filter((row) => row.active !== false || context?.active_test === false)
      .filter((row) =>
        domain.every(([name, sign, value]) => (sign === '>' ? row[name] > value : row[name] === value)),
      )
      .sort((a, b) => (order?.startsWith('id') ? a.id - b.id : a.name.localeCompare(b.name)))
    const names = fields?.length ? ['id', ...fields] : Object.keys(FIELDS)
    return found
      .slice(0, limit)
      .map((row) => Object.fromEntries(names.map((name) => [name, cell(row, name)])))
  }

  function execute(key, model, method, named) {
    if (key !== access.apiKey) throw refusal(401, 'odoo.exceptions.AccessDenied', 'Access Denied')
    const rows = models[model]
    if (!rows) throw refusal(404, 'odoo.exceptions.UserError', `Object ${model} doesn't exist`)
    odoo.calls.push({ model, method, named })
    const intercepted = odoo.intercept?.(method, named)
    if (intercepted !== undefined) return intercepted
    if (method === 'fields_get') return FIELDS
    if (method === 'search_read') return searchRead(rows, named)
    if (method === 'create') {
      const add = (vals) => rows[rows.push({ ...vals, id: (rows.at(-1)?.id ?? 0) + 1 }) - 1].id
      return Array.isArray(named.vals_list) ? named.vals_list.map(add) : add(named.vals_list)
    }
    const chosen = rows.filter(({ id }) => named.ids?.includes(id))
    if (method === 'write') for (const row of chosen) Object.assign(row, named.vals)
    else if (method === 'unlink') models[model] = rows.filter((row) => !chosen.includes(row))
    else if (method === 'action_archive') for (const row of chosen) row.active = false
    else throw refusal(404, 'builtins.AttributeError', `The method ${method} does not exist`)
    return true
  }

  function jsonRpc({ service, method, args }) {
    if (args[0] !== access.db) throw refusal(500, 'psycopg2.OperationalError', 'database does not exist')
    if (service === 'common') {
      odoo.logins++
      return args[1] === access.login && args[2] === access.apiKey && UID
    }
    const [, uid, key, model, name, ...rest] = args
    const [positional, named] = method === 'execute' ? [rest] : rest
    const given = positional.map((value, i) => [(POSITIONAL[name] ?? ['ids'])[i], value])
    return execute(uid === UID && key, model, name, { ...Object.fromEntries(given), ...named })
  }

  function answer({ url, headers }, body) {
    const envelope = url === '/jsonrpc' && { jsonrpc: '2.0', id: body.id }
    try {
      if (envelope) return [200, { ...envelope, result: jsonRpc(body.params) }]
      if (headers['x-odoo-database'] !== access.db) throw refusal(404, 'NotFound', 'No database is selected')
      const [model, method] = url.split('/').slice(3)
      return [200, execute(headers.authorization?.replace(/^bearer /i, ''), model, method, body)]
    } catch (error) {
      if (!envelope) return [error.status ?? 500, described(error)]
      return [
        200,
        { ...envelope, error: { code: 200, message: 'Odoo Server Error', data: described(error) } },
      ]
    }
  }

  const { url } = closing(
    await listen(async (request, response) => {
      const [status, body] = answer(request, await json(request))
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
    }),
  )
  access.url = url
  return odoo
}
