import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { range } from '@nil-bench/base'
import { type Answer, hasExecuted, isQueued } from '@nil-bench/protocol'
import type { Fault } from '@nil-bench/witness'
import type { Manner } from '../commands.ts'
import type { Pending, Sent } from '../history.ts'
import type { Actor } from './actor.ts'
import { awaitQueued } from './queued.ts'

// The ways in which a commit that ought to execute can be sent.

type Deliver = (actor: Actor, pending: Pending, key: string) => Promise<Sent>

const OVERLAPPING = 8
const SLOW_MS = 15
const SLOW_OVER_HTTP_MS = 200
const POLLS = 100

/** Sends a commit, and retries while the adapter answers 409 (idempotency key in use). */
async function commitWhenFree({ client }: Actor, { proposal }: Pending, key: string): Promise<Answer> {
  let answer = await client.commit(proposal.id, key)
  for (let poll = 0; poll < POLLS && answer.httpStatus === 409; poll++) {
    await sleep(20)
    answer = await client.commit(proposal.id, key)
  }
  return answer
}

export function commitToEnd(actor: Actor, pending: Pending, key: string): Promise<Answer> {
  return actor.client.follow(pending.proposal, () => commitWhenFree(actor, pending, key))
}

async function under<T>(
  actor: Actor,
  fault: Fault,
  work: () => Promise<T>,
  onWrite?: () => void,
): Promise<[T, boolean]> {
  const { faults } = actor.bench.subject.controls
  faults?.arm(fault, onWrite)
  if (faults && fault.kind === 'slow') actor.remark('the backend is slow')
  try {
    return [await work(), faults?.disarm() ?? false]
  } finally {
    faults?.disarm()
  }
}

/** Sends a commit without awaiting it. The signal also makes it a background job in the curl script. */
function inBackground({ client }: Actor, { proposal }: Pending, key: string) {
  const hangUp = new AbortController()
  return { answer: client.commit(proposal.id, key, hangUp.signal), hangUp: () => hangUp.abort() }
}

const overlap: Deliver = async (actor, pending, key) => {
  const work = async () => {
    const overlapping = await Promise.all(
      range(OVERLAPPING).map(() => inBackground(actor, pending, key).answer),
    )
    actor.remark('wait')
    return { overlapping, answer: overlapping.find(hasExecuted) ?? (await commitToEnd(actor, pending, key)) }
  }
  const [sent] = await under(actor, { kind: 'slow', ms: actor.bench.subject.address ? 20 : 0 }, work)
  await awaitQueued(actor)
  return { ...sent, wasInjected: true }
}

/**
 * Sends a commit and aborts the request. With fault injection, the abort comes between the write and its response;
 * otherwise within a few milliseconds. Also returns whether the backend was slowed.
 */
async function hungUp<T>(
  actor: Actor,
  pending: Pending,
  key: string,
  slowMs: number,
  then: (ended: Promise<unknown>) => Promise<T>,
): Promise<[T, boolean]> {
  let onWrite = () => {}
  const written = new Promise<void>((resolve) => {
    onWrite = resolve
  })
  const work = async () => {
    const first = inBackground(actor, pending, key)
    const ended = first.answer.catch(() => undefined)
    // A commit that answers `executing` has yet to write.
    const late = async (answer?: Answer) =>
      answer && isQueued(answer) && sleep(2 * actor.bench.subject.lagMs().usual)
    await Promise.race([
      ended.then(late),
      actor.bench.subject.controls.faults ? written : sleep(1 + (actor.bench.commitsSent % 7)),
    ])
    first.hangUp()
    return then(ended)
  }
  return under(actor, { kind: 'slow', ms: slowMs }, work, onWrite)
}

const timeout: Deliver = async (actor, pending, key) => {
  const began = performance.now()
  const [answer, wasInjected] = await hungUp(
    actor,
    pending,
    key,
    actor.bench.subject.address ? SLOW_OVER_HTTP_MS : SLOW_MS,
    async (ended) => {
      const retried = await commitToEnd(actor, pending, key)
      // The adapter may still be processing the aborted request, for about as long as the retry took.
      if (!(await ended)) await sleep(Math.max(SLOW_MS, performance.now() - began))
      return retried
    },
  )
  actor.remark('wait')
  await awaitQueued(actor)
  return { answer, wasInjected }
}

function retriedAfter(fault: Fault, remark: string): Deliver {
  return async (actor, pending, key) => {
    actor.remark(remark)
    const [first, hasFired] = await under(actor, fault, () => commitToEnd(actor, pending, key))
    if (!hasFired) return { answer: first }
    actor.remark('the backend works again')
    return {
      answer: await commitToEnd(actor, pending, key),
      wasInjected: true,
      wasDisturbed: true,
    }
  }
}

function tampered(kind: 'drop' | 'alter'): Deliver {
  return async (actor, pending, key) => {
    // Never tamper with the label: it identifies the record as this run's.
    const field =
      Object.keys(pending.intent.data).findLast((name) => name !== actor.profile?.label.name) ?? ''
    actor.remark(`the backend ${kind}s the field ${field}`)
    const [answer, hasFired] = await under(actor, { kind, field }, () => commitToEnd(actor, pending, key))
    return { answer, wasInjected: hasFired, wasDisturbed: hasFired }
  }
}

const crash: Deliver = async (actor, pending, key) => {
  await hungUp(actor, pending, key, SLOW_OVER_HTTP_MS, async () => {
    actor.remark('kill -9 the adapter, and start it again')
    await actor.bench.subject.controls.restart?.()
  })
  const answer = await commitToEnd(actor, pending, key)
  await awaitQueued(actor)
  return { answer, wasInjected: true, wasDisturbed: true }
}

const failingEvents: Deliver = async (actor, pending, key) => {
  const { failEvents = () => 0 } = actor.bench.subject.controls
  actor.remark('the event listener fails')
  const before = failEvents(true)
  const answer = await commitToEnd(actor, pending, key).finally(() =>
    sleep(actor.bench.subject.address ? 20 : 0),
  )
  return { answer, wasInjected: failEvents(false) !== before, wasDisturbed: true }
}

const KEY_START = randomUUID().slice(0, 24)

/** Real idempotency keys often share a prefix, and an adapter that truncates them confuses them. */
export const alikeKey = () => KEY_START + randomUUID().slice(KEY_START.length)

export const DELIVERIES: Partial<Record<Manner, Deliver>> = {
  overlap,
  timeout,
  'write-then-error': retriedAfter(
    { kind: 'write-then-error' },
    'the backend writes, then answers with an error',
  ),
  'failed-read-back': retriedAfter(
    { kind: 'failed-read-back' },
    'the backend fails every read after the write',
  ),
  drop: tampered('drop'),
  alter: tampered('alter'),
  crash,
  'failing-events': failingEvents,
}
