import { setImmediate, setTimeout } from 'node:timers/promises'
import { type JsonObject, LIMITS, messageOf, tryParseJson } from '@nil-bench/base'
import { isInState, NilClient, type NilResponse, summarize } from '@nil-bench/protocol'
import { type Dispatcher, Pool } from 'undici'
import { LABEL, type Load, labelOf, type Samples, type Write } from './load.ts'

const CONNECTIONS = 128
const MOST_IN_FLIGHT = 5000
const TIMEOUT_MS = 10_000

/** Throws unless the write is acknowledged. Passes `again` a function that retries the commit. */
type Send = (label: string, again: (retry: () => Promise<void>) => void) => Promise<void>

/** Uses `dispatch`, because the response stream that `request` creates costs more than the rest of the call. */
function exchange(pool: Pool, request: Dispatcher.DispatchOptions): Promise<NilResponse> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = []
    let status = 0
    pool.dispatch(request, {
      onConnect() {},
      onError: reject,
      onHeaders(statusCode) {
        status = statusCode
        return true
      },
      onData: (chunk) => chunks.push(chunk) > 0,
      onComplete: () => resolve({ status, body: tryParseJson(Buffer.concat(chunks).toString()) }),
    })
  })
}

function senderOf(write: Write, pool: Pool): Send {
  const post = (path: string, method: string, headers: Record<string, string>, body: string) =>
    exchange(pool, {
      path,
      method: method as 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body,
    })
  if ('direct' in write) {
    const { url, method = 'POST', headers = {}, body } = write.direct
    const [{ pathname, search }, template] = [new URL(url), JSON.stringify(body)]
    return async (label) => {
      const { status } = await post(pathname + search, method, headers, template.replaceAll(LABEL, label))
      if (status >= 300) throw new Error(`HTTP ${status}`)
    }
  }
  const root = new URL(write.url).pathname.replace(/\/$/, '')
  const template = JSON.stringify(write.args)
  const client = new NilClient(
    ({ path, token, body }) =>
      post(root + path, 'POST', token ? { authorization: `Bearer ${token}` } : {}, JSON.stringify(body)),
    write.credentials,
  )
  return async (label, again) => {
    const args: JsonObject = JSON.parse(template.replaceAll(LABEL, label))
    const proposal = await client.propose(write.verb, args)
    if (proposal.kind !== 'proposal') throw new Error(summarize(proposal))
    const commit = async () => {
      const answer = await client.settle(proposal, undefined, label)
      if (!isInState(answer, 'executed')) throw new Error(summarize(answer))
    }
    again(commit)
    await commit()
  }
}

/**
 * Timers fire up to 1 ms late, which is as large as the latencies measured, so busy-wait for the last stretch. Not at
 * high rates, where constant spinning would starve the server on a small machine.
 */
async function until(time: number, rate: number): Promise<void> {
  const spunMs = rate < 500 ? 1.5 : 0
  if (time - performance.now() > spunMs) await setTimeout(time - performance.now() - spunMs)
  do await setImmediate()
  while (performance.now() < time)
}

/** Open-model load: writes are sent on a fixed schedule, and latency counts from the scheduled time. */
export async function generate({ write, rate, seconds, prefix }: Load): Promise<Samples> {
  const { origin } = new URL('direct' in write ? write.direct.url : write.url)
  const pool = new Pool(origin, {
    connections: CONNECTIONS,
    headersTimeout: TIMEOUT_MS,
    bodyTimeout: TIMEOUT_MS,
    maxResponseSize: LIMITS.adapterAnswerBytes,
  })
  const send = senderOf(write, pool)
  const count = Math.max(1, Math.round(rate * seconds))
  const start = performance.now() + 5
  const samples: Samples = {
    began: performance.timeOrigin + start,
    latency: Array(count).fill(0),
    lag: [],
    acknowledged: Array(count).fill(false),
    retried: [],
  }
  const unsettled = new Map<number, () => Promise<void>>()
  const inFlight = new Set<Promise<void>>()

  async function one(index: number, due: number): Promise<void> {
    try {
      if (inFlight.size >= MOST_IN_FLIGHT) throw new Error(`${MOST_IN_FLIGHT} writes were waiting`)
      await send(labelOf(prefix, index), (retry) => unsettled.set(index, retry))
      samples.acknowledged[index] = true
      unsettled.delete(index)
    } catch (error) {
      samples.firstError ??= messageOf(error)
    }
    samples.latency[index] = performance.now() - due
  }

  for (let index = 0; index < count; index++) {
    const due = start + (index * 1000) / rate
    if (performance.now() < due || index % 16 === 0) await until(due, rate)
    samples.lag.push(performance.now() - due)
    const sent: Promise<void> = one(index, due).finally(() => inFlight.delete(sent))
    inFlight.add(sent)
  }
  const patience = () => setTimeout(TIMEOUT_MS, undefined, { ref: false })
  await Promise.race([Promise.all(inFlight), patience()])
  // Like a real client, retry each unacknowledged commit once with the same idempotency key.
  const retries = [...unsettled].map(([index, retry]) =>
    retry().then(
      () => samples.retried.push(index),
      () => {},
    ),
  )
  await Promise.race([Promise.all(retries), patience()])
  await pool.destroy()
  await Promise.all([...inFlight, ...retries])
  return samples
}
