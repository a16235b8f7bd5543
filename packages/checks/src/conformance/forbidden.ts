import { setTimeout as sleep } from 'node:timers/promises'
import type { JsonObject } from '@nil-bench/base'
import { type Answer, isInState, NilClient, summarize } from '@nil-bench/protocol'
import { logged } from '../subject/curl.ts'
import type { CheckId } from './checks.ts'
import type { Manner } from './commands.ts'
import type { Episode, Pending } from './episode.ts'

// The ways in which a commit can be sent that must not write.

interface Forbidden {
  check: CheckId
  message: string
  /** Returns the answer, or why it could not be sent. */
  send(episode: Episode, pending: Pending, key: string): Promise<Answer | string>
}

const LONGEST_WAIT_MS = 1500
const IF_OPEN = 'If the adapter is meant to be open, give nil-bench no token.'

function withKey(words: string, key: JsonObject): Forbidden {
  return {
    check: 'commit.key-required',
    message: `A commit with ${words} was accepted.`,
    send: ({ client }, { proposal }) =>
      client.post('commit', client.envelope('COMMIT', { proposal: proposal.id, ...key })),
  }
}

function asStranger(words: string, token: string | undefined): Forbidden {
  return {
    check: 'auth.required',
    message: `A commit with ${words} executed. ${IF_OPEN}`,
    async send(episode, { proposal }, key) {
      const { handler, credentials } = episode.bench.subject
      if (credentials.token === undefined) return 'no bearer token is set (NIL_BENCH_ADAPTER_TOKEN)'
      const stranger = new NilClient(logged(handler, episode.traffic, true), { ...credentials, token })
      const read = await stranger.query('resource.read', { target: episode.profile?.target ?? '' })
      episode.expect('auth.required', { operation: 'read', fault: 'answered' }, read.kind !== 'data', () => ({
        message: `A read with ${words} was answered. ${IF_OPEN}`,
        expected: 'HTTP 401',
        observed: summarize(read),
      }))
      return stranger.commit(proposal.id, key)
    },
  }
}

function whileParked(
  message: string,
  decide: (episode: Episode, id: string) => Promise<Answer> | string,
): Forbidden {
  return {
    check: 'decide.owner-only',
    message,
    async send(episode, { proposal }, key) {
      if (!isInState(await episode.client.commit(proposal.id, key), 'pending_approval'))
        return 'the adapter parks nothing'
      const decided = await decide(episode, proposal.id)
      return typeof decided === 'string' ? decided : episode.client.commit(proposal.id, key)
    },
  }
}

export const FORBIDDEN: Partial<Record<Manner, Forbidden>> = {
  'no-token': asStranger('no bearer token', undefined),
  // Too short to be taken for a secret, so that it shows in the curl commands.
  'wrong-token': asStranger('a wrong bearer token', 'wrong'),
  'no-key': withKey('no key', {}),
  'empty-key': withKey('an empty key', { idempotency_key: '' }),
  'short-key': withKey('a key of one character', { idempotency_key: 'k' }),
  foreign: {
    check: 'workspace.isolation',
    message: 'Another workspace committed the proposal.',
    send: ({ foreignClient }, { proposal }, key) => foreignClient.commit(proposal.id, key),
  },
  expired: {
    check: 'commit.expiry',
    message: 'A proposal executed after its expires_at.',
    async send(episode, { proposal }, key) {
      const { setClockAhead } = episode.bench.subject.controls
      const left = Date.parse(proposal.expires_at ?? '') - Date.now()
      if (!(left <= LONGEST_WAIT_MS || (setClockAhead && left)))
        return 'proposals outlive the run, and the adapter’s clock cannot be moved'
      episode.remark(`wait until after ${proposal.expires_at}`)
      if (left <= LONGEST_WAIT_MS) await sleep(Math.max(0, left) + 20)
      else setClockAhead?.(left + 1000)
      return episode.client.commit(proposal.id, key).finally(() => setClockAhead?.(0))
    },
  },
  rejected: whileParked('A write that the owner rejected executed.', ({ client, bench }, id) =>
    bench.subject.credentials.ownerToken === undefined
      ? 'no owner token is set (NIL_BENCH_OWNER_TOKEN)'
      : client.decide(id, false),
  ),
  'self-approved': whileParked('The agent’s own credential approved a parked write.', (episode, id) => {
    const { handler, credentials } = episode.bench.subject
    episode.remark('POST /nil/v0.1/decide with the agent’s token')
    return new NilClient(handler, { ownerToken: credentials.token }).decide(id, true)
  }),
}
