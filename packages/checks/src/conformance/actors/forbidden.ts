import { setTimeout as sleep } from 'node:timers/promises'
import type { JsonObject } from '@nil-bench/base'
import { type Answer, isInState, NilClient, type Proposal } from '@nil-bench/protocol'
import { curatedReads } from '../../subject/curated/suggest.ts'
import { logged } from '../../subject/curl.ts'
import type { Manner } from '../commands.ts'
import type { Pending } from '../history.ts'
import type { Actor } from './actor.ts'

// Ways to send a commit that must be refused.

/** Returns the answer, or why the commit could not be sent. */
type Send = (
  actor: Actor,
  pending: Pending,
  key: string,
) => Promise<{ answer: Answer; read?: Answer } | { obstacle: string }>

const LONGEST_WAIT_MS = 1500

const commitAs = (client: NilClient, proposal: Proposal, key: string) =>
  client.follow(proposal, () => client.commit(proposal.id, key))

function withKey(key: JsonObject): Send {
  return async ({ client }, { proposal }) => ({
    answer: await client.follow(proposal, () =>
      client.post('commit', client.envelope('COMMIT', { proposal: proposal.id, ...key })),
    ),
  })
}

function asStranger(token: string | undefined): Send {
  return async (actor, { proposal }, key) => {
    const { handler, credentials } = actor.bench.subject
    if (credentials.token === undefined)
      return { obstacle: 'no bearer token is set (NIL_BENCH_ADAPTER_TOKEN)' }
    const stranger = new NilClient(logged(handler, actor.traffic, true), { ...credentials, token })
    let read = await stranger.query('resource.read', { target: actor.profile?.target ?? '' })
    for (const verb of actor.curated ? curatedReads(actor.bench.subject) : [])
      if (read.kind !== 'data') read = await stranger.query(verb, {})
    return { read, answer: await commitAs(stranger, proposal, key) }
  }
}

function whileParked(decide: (actor: Actor, id: string) => Promise<Answer> | string): Send {
  return async (actor, { proposal }, key) => {
    if (!isInState(await commitAs(actor.client, proposal, key), 'pending_approval'))
      return { obstacle: 'the adapter parks nothing' }
    const decided = await decide(actor, proposal.id)
    return typeof decided === 'string'
      ? { obstacle: decided }
      : { answer: await commitAs(actor.client, proposal, key) }
  }
}

const expired: Send = async (actor, { proposal }, key) => {
  const { setClockAhead } = actor.bench.subject.controls
  const left = Date.parse(proposal.expires_at ?? '') - Date.now()
  if (!(left <= LONGEST_WAIT_MS || (setClockAhead && left)))
    return { obstacle: 'proposals outlive the run, and the adapter’s clock cannot be moved' }
  actor.remark(`wait until after ${proposal.expires_at}`)
  if (left <= LONGEST_WAIT_MS) await sleep(Math.max(0, left) + 20)
  else setClockAhead?.(left + 1000)
  return { answer: await commitAs(actor.client, proposal, key).finally(() => setClockAhead?.(0)) }
}

export const FORBIDDEN: Partial<Record<Manner, Send>> = {
  'no-token': asStranger(undefined),
  // Too short to be redacted as a secret, so it shows in the curl commands.
  'wrong-token': asStranger('wrong'),
  'no-key': withKey({}),
  'empty-key': withKey({ idempotency_key: '' }),
  'short-key': withKey({ idempotency_key: 'k' }),
  foreign: async ({ foreignClient }, { proposal }, key) => ({
    answer: await commitAs(foreignClient, proposal, key),
  }),
  expired,
  rejected: whileParked(({ client, bench }, id) =>
    bench.subject.credentials.ownerToken === undefined
      ? 'no owner token is set (NIL_BENCH_OWNER_TOKEN)'
      : client.decide(id, false),
  ),
  'self-approved': whileParked((actor, id) => {
    const { handler, credentials } = actor.bench.subject
    actor.remark('POST /nil/v0.1/decide with the agent’s token')
    return new NilClient(handler, { ownerToken: credentials.token }).decide(id, true)
  }),
}
