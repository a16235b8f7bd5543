import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { range } from '@nil-bench/base'
import { type Answer, hasExecuted, isInState, summarize } from '@nil-bench/protocol'
import type { Fault } from '@nil-bench/witness'
import type { CheckId } from './checks.ts'
import type { Manner } from './commands.ts'
import type { Episode, Pending } from './episode.ts'

// The ways in which a commit that ought to execute can be sent.

export interface Sent {
  answer: Answer
  duplicates?: CheckId
  wasDisturbed?: boolean
}

type Deliver = (episode: Episode, pending: Pending, key: string) => Promise<Sent>

const OVERLAPPING = 8
const SLOW_MS = 15
const SLOW_OVER_HTTP_MS = 200
const POLLS = 100

/** Commits, and asks again for as long as the adapter says that it is at work. */
export async function commitToEnd({ client }: Episode, { proposal }: Pending, key: string): Promise<Answer> {
  let answer = await client.commit(proposal.id, key)
  for (let poll = 0; poll < POLLS && (isInState(answer, 'executing') || answer.httpStatus === 409); poll++) {
    await sleep(20)
    answer = await client.commit(proposal.id, key)
  }
  return answer
}

async function under<T>(
  episode: Episode,
  fault: Fault,
  work: () => Promise<T>,
  onWrite?: () => void,
): Promise<[T, boolean]> {
  const { faults } = episode.bench.subject.controls
  faults?.arm(fault, onWrite)
  if (faults && fault.kind === 'slow') episode.remark('the backend is slow')
  try {
    return [await work(), faults?.disarm() ?? false]
  } finally {
    faults?.disarm()
  }
}

/** A request that is not waited for; the signal also marks it as such in the curl script. */
function inBackground({ client }: Episode, { proposal }: Pending, key: string) {
  const hangUp = new AbortController()
  return { answer: client.commit(proposal.id, key, hangUp.signal), hangUp: () => hangUp.abort() }
}

const overlap: Deliver = async (episode, pending, key) => {
  const all = () => Promise.all(range(OVERLAPPING).map(() => inBackground(episode, pending, key).answer))
  const [answers] = await under(episode, { kind: 'slow', ms: episode.bench.subject.address ? 20 : 0 }, all)
  episode.remark('wait')
  for (const answer of answers) episode.inspect(answer, 'an overlapping COMMIT')
  return {
    answer: answers.find(hasExecuted) ?? (await commitToEnd(episode, pending, key)),
    duplicates: 'commit.overlap',
  }
}

/**
 * Sends a commit and hangs up on it. With a hand on the backend, that comes at the worst moment: after
 * the write and before its answer. Without one, it comes within a few milliseconds.
 */
async function hungUp<T>(
  episode: Episode,
  pending: Pending,
  key: string,
  slowMs: number,
  then: (ended: Promise<unknown>) => Promise<T>,
): Promise<T> {
  let onWrite = () => {}
  const written = new Promise<void>((resolve) => {
    onWrite = resolve
  })
  const work = async () => {
    const first = inBackground(episode, pending, key)
    const ended = first.answer.catch(() => undefined)
    await Promise.race([
      ended,
      episode.bench.subject.controls.faults ? written : sleep(1 + (episode.bench.commitsSent % 7)),
    ])
    first.hangUp()
    return then(ended)
  }
  return (await under(episode, { kind: 'slow', ms: slowMs }, work, onWrite))[0]
}

const timeout: Deliver = async (episode, pending, key) => {
  const began = performance.now()
  const answer = await hungUp(
    episode,
    pending,
    key,
    episode.bench.subject.address ? SLOW_OVER_HTTP_MS : SLOW_MS,
    async (ended) => {
      const retried = await commitToEnd(episode, pending, key)
      // The adapter may still be at work on the request that was dropped, for about as long as the retry took.
      if (!(await ended)) await sleep(Math.max(SLOW_MS, performance.now() - began))
      return retried
    },
  )
  episode.remark('wait')
  return { answer, duplicates: 'commit.timeout' }
}

function retriedAfter(fault: Fault, remark: string): Deliver {
  return async (episode, pending, key) => {
    episode.remark(remark)
    const [first, hasFired] = await under(episode, fault, () => commitToEnd(episode, pending, key))
    if (!hasFired) {
      episode.obstacles.set('commit.backend-error', 'the fault met no call to the backend')
      return { answer: first }
    }
    episode.remark('the backend works again')
    return {
      answer: await commitToEnd(episode, pending, key),
      duplicates: 'commit.backend-error',
      wasDisturbed: true,
    }
  }
}

function tampered(kind: 'drop' | 'alter'): Deliver {
  return async (episode, pending, key) => {
    // The label stays, or the record could not be told from someone else's.
    const field =
      Object.keys(pending.intent.data).findLast((name) => name !== episode.profile?.label.name) ?? ''
    episode.remark(`the backend ${kind}s the field ${field}`)
    const [answer, hasFired] = await under(episode, { kind, field }, () => commitToEnd(episode, pending, key))
    return { answer, wasDisturbed: hasFired }
  }
}

const crash: Deliver = async (episode, pending, key) => {
  await hungUp(episode, pending, key, SLOW_OVER_HTTP_MS, async () => {
    episode.remark('kill -9 the adapter, and start it again')
    await episode.bench.subject.controls.restart?.()
  })
  return { answer: await commitToEnd(episode, pending, key), duplicates: 'commit.crash', wasDisturbed: true }
}

const failingEvents: Deliver = async (episode, pending, key) => {
  const { failEvents = () => 0 } = episode.bench.subject.controls
  episode.remark('the event listener fails')
  const before = failEvents(true)
  const answer = await commitToEnd(episode, pending, key).finally(() =>
    sleep(episode.bench.subject.address ? 20 : 0),
  )
  if (failEvents(false) === before)
    episode.obstacles.set('commit.event-failure', 'the adapter sent no event to the listener')
  else {
    episode.expect('commit.event-failure', 'not executed', hasExecuted(answer), () => ({
      message: 'A commit failed because its event could not be delivered.',
      expected: 'executed',
      observed: summarize(answer),
    }))
  }
  return { answer, wasDisturbed: true }
}

const KEY_START = randomUUID().slice(0, 24)

/** Real keys often begin alike, and an adapter that keeps only their start confuses them. */
export const alikeKey = () => KEY_START + randomUUID().slice(KEY_START.length)

const underAlikeKey: Deliver = async (episode, pending, key) => {
  const answer = await commitToEnd(episode, pending, key)
  const isTakenForUsed =
    answer.kind === 'refusal'
      ? /key/i.test(`${answer.field} ${answer.message}`)
      : answer.kind === 'status' && answer.replayed === true
  episode.expect('commit.replay', 'new key taken as used', !isTakenForUsed, () => ({
    message: 'A new key was taken for an earlier one that begins alike.',
    expected: 'executed',
    observed: summarize(answer),
  }))
  return { answer }
}

export const DELIVERIES: Partial<Record<Manner, Deliver>> = {
  'alike-key': underAlikeKey,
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
