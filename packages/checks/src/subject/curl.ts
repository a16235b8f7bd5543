import { isObject } from '@nil-bench/base'
import { isQueued, type NilHandler, type NilRequest, type NilResponse, readAnswer } from '@nil-bench/protocol'

/** A request with its response, or a remark for the curl script. */
export type Traffic =
  { request: NilRequest; response?: NilResponse; isStranger: boolean } | { remark: string }

const CARRIED = ['id', 'compensation.token', 'result.compensation.token', 'result.entity.id']

const quote = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`
const member = (value: unknown, path: string) =>
  path.split('.').reduce((at, key) => (isObject(at) ? at[key] : undefined), value)

/**
 * A POSIX shell script, needing curl and jq, that sends the same requests. Ids are taken from its own
 * answers, and tokens from the environment. It fails at the first request that gets no answer.
 * `references` are the curated arguments that hold such an id.
 */
export function curlScript(
  traffic: readonly Traffic[],
  url: string | undefined,
  tag: string,
  references: readonly string[] = [],
): string[] {
  const lines = [
    // Use a subshell, so that `set -e` cannot exit the user's shell.
    '( set -e',
    `URL=\${NIL_BENCH_ADAPTER_URL:${url ? `-${url}` : '?start the adapter and set this to its address'}}; RUN=$(date +%s)$$; TOKEN=$NIL_BENCH_ADAPTER_TOKEN`,
    `nil() { curl -sS "$URL/nil/v0.1/$1" \${TOKEN:+-H "Authorization: Bearer $TOKEN"} -H 'Content-Type: application/json' \${2:+--data-raw "$2"}; }`,
  ]
  const carried = new Map<string, string>()
  const keys = new Map<string, number>()
  const numberOf = (key: string) => keys.get(key) ?? keys.set(key, keys.size + 1).size
  const fill = (text: string) =>
    quote(text)
      .replace(/(?<="(?:proposal|compensation_token|id)":"|status\/)[^"']+/g, (value) =>
        carried.has(value) ? `'"${carried.get(value)}"'` : value,
      )
      .replace(/"([^"]+)":(\[?"?)([^"',[\]{}]+)/g, (whole, name: string, opening: string, value: string) =>
        references.includes(name) && carried.has(value)
          ? `"${name}":${opening}'"${carried.get(value)}"'`
          : whole,
      )
      .replace(
        /(?<="idempotency_key":")[\da-f-]{36}/g,
        // Preserve shared key prefixes.
        (key) => `key-${numberOf(key.slice(0, 24))}-'"$RUN"'-0000000-${numberOf(key)}`,
      )
      .replaceAll(tag, `nb'"$RUN"'`)
  let wasQueued = false
  for (const [index, entry] of traffic.entries()) {
    if ('remark' in entry) {
      lines.push(/^(wait|sleep \d+)$/.test(entry.remark) ? entry.remark : `# ${entry.remark}`)
      continue
    }
    const { request, response } = entry
    const route = request.path.replace('/nil/v0.1/', '')
    const body =
      isObject(request.body) && 'ts' in request.body
        ? { ...request.body, id: `request-${index}`, ts: '2026-01-01T00:00:00Z' }
        : request.body
    const other = entry.isStranger
      ? (request.token ?? '')
      : route === 'decide'
        ? '$NIL_BENCH_OWNER_TOKEN'
        : undefined
    const call = `${other === undefined ? '' : `TOKEN=${other} `}nil ${fill(route)}${body === undefined ? '' : ` ${fill(JSON.stringify(body))}`}`
    const followsQueued = wasQueued
    wasQueued = response !== undefined && isQueued(readAnswer(response))
    // Poll even if the first STATUS was final: the commit may be slower on replay.
    if (request.method === 'GET' && (wasQueued || followsQueued)) {
      const poll = `for _ in $(seq 100); do ${call} | grep -qE '"(executing|approved)"' || break; sleep 0.1; done`
      if (lines.at(-1) !== poll) lines.push(poll)
      if (wasQueued) continue
    }
    if (request.signal) {
      lines.push(`${call} &`)
      continue
    }
    const answer = `A${index}`
    lines.push(`${answer}=$(${call}); printf '%s\\n' "$${answer}"`)
    const root = isObject(response?.body) && 'body' in response.body ? 'body.' : ''
    for (const path of CARRIED) {
      const value = member(response?.body, root + path)
      if (value != null && !carried.has(String(value)))
        carried.set(String(value), `$(printf %s "$${answer}" | jq -r .${root}${path})`)
    }
  }
  return [...lines, ')']
}

/** Wraps a handler to record its traffic. `isStranger` marks a deliberately wrong token, which is safe to print. */
export function logged(handler: NilHandler, traffic: Traffic[], isStranger = false): NilHandler {
  return async (request) => {
    const entry: Traffic = { request, isStranger }
    traffic.push(entry)
    entry.response = await handler(request)
    return entry.response
  }
}
