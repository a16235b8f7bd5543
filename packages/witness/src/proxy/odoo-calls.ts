import { unescape as decode } from 'node:querystring'
import { isObject, type Json, tryParseJson } from '@nil-bench/base'
import type { Call, Change, Incoming } from './call.ts'
import { jsonPayload, type Path, type Payload, valueAt } from './payload.ts'
import { xmlRpcPayload } from './xml-rpc.ts'

// Any other method may write, as a button such as action_confirm does.
const READS = new Set(
  `search search_count search_read search_fetch read read_group formatted_read_group name_search name_get
  web_read web_search_read web_read_group web_name_search fields_get default_get context_get exists onchange
  export_data get_metadata get_external_id get_view get_views fields_view_get has_group has_access
  check_access check_access_rights check_access_rule`.split(/\s+/),
)
const NAMES_OF_VALUES = ['vals_list', 'vals', 'values']

/** A call to a method of a model, with the places of its arguments in the payload. */
interface ModelCall {
  payload: Payload | undefined
  model: Json | undefined
  method: Json | undefined
  positional?: ((index: number) => Path) | undefined
  named?: Path | undefined
  /** The result in an answer, or `undefined` for an error. */
  resultOf(answer: string): Json | undefined
}

const listOf = (value: Json | undefined) => (Array.isArray(value) ? value : [value ?? null])

function changesOf({ payload, model, method, positional, named }: ModelCall): Change[] {
  const at = (path: Path | undefined) => path && valueAt(payload?.value, path)
  const argument = (index: number, names: readonly string[]) =>
    [positional?.(index), ...names.map((name) => named && [...named, name])].find((path) => at(path))
  const target = String(model)
  if (method === 'create') {
    const path = argument(0, NAMES_OF_VALUES)
    const values = at(path)
    const paths = path && Array.isArray(values) ? values.map((_, i) => [...path, i]) : [path]
    return paths.map((fieldsAt) => ({ operation: 'create', target, ids: [], fieldsAt }))
  }
  // Numbers only: the first argument of a method such as change_password is no list of ids.
  const ids = listOf(at(argument(0, ['ids']))).filter(Number.isInteger)
  if (method === 'write')
    return [{ operation: 'update', target, ids, fieldsAt: argument(1, NAMES_OF_VALUES) }]
  return [{ operation: method === 'unlink' ? 'delete' : String(method), target, ids }]
}

function modelCall(call: ModelCall): Call {
  const { payload, model, method, resultOf } = call
  if (typeof model !== 'string' || typeof method !== 'string') return { kind: 'other' }
  if (READS.has(method)) return { kind: 'read' }
  const idsFrom = (answer: string) => {
    const result = resultOf(answer)
    if (result === undefined) return undefined
    return method === 'create' ? listOf(result) : []
  }
  return { kind: 'write', payload, changes: changesOf(call), idsFrom }
}

/** Both take (db, uid, password, model, method); `execute` spreads the arguments after them. */
function execution(
  name: Json | undefined,
  payload: Payload,
  args: Path,
  resultOf: ModelCall['resultOf'],
): Call {
  const [model, method] = [3, 4].map((i) => valueAt(payload.value, [...args, i]))
  const call = { payload, model, method, resultOf }
  if (name === 'execute') return modelCall({ ...call, positional: (i) => [...args, 5 + i] })
  if (name !== 'execute_kw') return { kind: 'other' }
  return modelCall({ ...call, positional: (i) => [...args, 5, i], named: [...args, 6] })
}

function jsonRpcResult(answer: string): Json | undefined {
  const body = tryParseJson(answer)
  // Odoo leaves the result out when a method returns None.
  return isObject(body) && !body.error ? (body.result ?? null) : undefined
}

function xmlRpcResult(answer: string): Json | undefined {
  const payload = xmlRpcPayload(answer)
  if (payload) return valueAt(payload.value, [0]) ?? null
  // A method that returns None has committed by the time that Odoo fails to encode its result.
  return answer.includes('cannot marshal None') ? null : undefined
}

function jsonRpcCall({ path, text }: Incoming): Call | undefined {
  const payload = jsonPayload(text)
  const params = valueAt(payload?.value, ['params'])
  if (!payload || !isObject(params)) return undefined
  const { service, model, method } = params
  if (path.endsWith('/jsonrpc')) {
    if (service === 'object') return execution(method, payload, ['params', 'args'], jsonRpcResult)
    return service === undefined ? undefined : { kind: 'other' }
  }
  const positional = (i: number) => ['params', 'args', i]
  return modelCall({
    payload,
    model,
    method,
    positional,
    named: ['params', 'kwargs'],
    resultOf: jsonRpcResult,
  })
}

export function odooCall(request: Incoming): Call | undefined {
  const { path, text } = request
  const [, model, method] = /\/json\/2\/([^/]+)\/([^/]+)$/.exec(path)?.map((step) => decode(step)) ?? []
  if (model) {
    const resultOf = (answer: string) => tryParseJson(answer) ?? null
    return modelCall({ payload: jsonPayload(text), model, method, named: [], resultOf })
  }
  if (/\/jsonrpc$|\/web\/dataset\/call_(?:kw|button)/.test(path)) return jsonRpcCall(request)
  if (/\/xmlrpc\/(?:2\/)?object$/.test(path)) {
    const payload = xmlRpcPayload(text)
    return payload ? execution(payload.method, payload, [], xmlRpcResult) : { kind: 'other' }
  }
  const isOther = /\/xmlrpc\/(?:2\/)?(?:common|db)$|\/web\/(?:session\/|(?:webclient\/)?version)/.test(path)
  return isOther ? { kind: 'other' } : undefined
}
