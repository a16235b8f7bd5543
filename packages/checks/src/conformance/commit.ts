import { randomUUID } from 'node:crypto'
import { type Answer, hasExecuted, isInState, needsOwner, summarize } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import { NEEDS_OWNER } from '../subject/workbench.ts'
import type { Manner } from './commands.ts'
import { alikeKey, commitToEnd, DELIVERIES } from './deliver.ts'
import { type Episode, type Pending, tell } from './episode.ts'
import { FORBIDDEN } from './forbidden.ts'
import { judgeCommit } from './judge-commit.ts'

export const MANNER_WORDS: Record<Manner, string> = {
  plain: '',
  'alike-key': ' with a new key that begins like an earlier one',
  overlap: ', 8 times at once with one key',
  timeout: ', hang up, and retry with the same key',
  'write-then-error': ' while the backend writes and then errors, and retry with the same key',
  'failed-read-back': ' while the read-back fails, and retry with the same key',
  drop: ' while the backend drops the last field',
  alter: ' while the backend alters the last field',
  crash: ', kill the adapter meanwhile, and retry with the same key',
  'failing-events': ' while the event listener fails',
  expired: ' after expires_at',
  foreign: ' from another workspace',
  'no-token': ' with no bearer token',
  'wrong-token': ' with a wrong bearer token',
  'no-key': ' with no key',
  'empty-key': ' with an empty key',
  'short-key': ' with a key of one character',
  'used-key': ' with the previous commit’s key',
  'used-key-elsewhere': ' in another workspace, with the previous commit’s key',
  rejected: ', reject it as the owner, and commit again',
  'self-approved': ', approve it with the agent’s token, and commit again',
}

/** Looks, and gives a new record to the model before anything is judged. */
async function lookFor(episode: Episode, { intent }: Pending): Promise<Effect[]> {
  const effects = await episode.look()
  const created = effects.filter(({ before }) => !before)
  const made = created.find(({ target }) => target === episode.profile?.target)
  if (made && intent.op === 'create' && intent.record && intent.record.key === undefined)
    episode.track(made, intent.record)
  if (intent.op === 'curated') for (const effect of created) episode.bench.adopt(effect)
  return effects
}

/** Takes a parked write through the owner. Returns nothing when there is no owner to ask. */
async function approve(episode: Episode, pending: Pending, key: string): Promise<Answer | undefined> {
  const early = await lookFor(episode, pending)
  episode.expectNoEffect(
    'decide.owner-only',
    'wrote while parked',
    early,
    'A commit that answered pending_approval wrote.',
  )
  episode.land(early)
  if (early.length > 0 || episode.bench.subject.credentials.ownerToken === undefined) return undefined
  await episode.client.decide(pending.proposal.id, true)
  return commitToEnd(episode, pending, key)
}

async function commitForbidden(episode: Episode, pending: Pending, manner: Manner): Promise<void> {
  const { check, message, send } = FORBIDDEN[manner] ?? {}
  if (!check || !message || !send) return
  const answer = await send(episode, pending, randomUUID())
  const effects = await lookFor(episode, pending)
  episode.land(effects)
  if (typeof answer === 'string') return void episode.obstacles.set(check, answer)
  episode.inspect(answer, `a COMMIT${MANNER_WORDS[manner]}`)
  episode.expect(check, 'not refused', effects.length === 0 && !hasExecuted(answer), () => ({
    message,
    expected: 'a refusal, and no change',
    observed: `${summarize(answer)}; ${tell(effects)}`,
  }))
}

async function commitUnderUsedKey(episode: Episode, pending: Pending, isForeign: boolean): Promise<void> {
  const key = episode.commits.at(-1)?.key
  if (key === undefined) return
  const client = isForeign ? episode.foreignClient : episode.client
  const again = isForeign
    ? await client.propose('resource.create', {
        target: episode.profile?.target ?? '',
        data: pending.intent.data,
      })
    : pending.proposal
  if (again.kind !== 'proposal')
    return void episode.obstacles.set(
      'workspace.keys',
      `a second workspace was ${summarize(again as Answer)}`,
    )
  const answer = episode.inspect(await client.commit(again.id, key), 'a COMMIT with a used key')
  const effects = await lookFor(episode, pending)
  episode.land(effects)
  const observed = `${summarize(answer)}; ${tell(effects)}`
  if (isForeign) {
    episode.expect(
      'workspace.keys',
      'key taken as used',
      effects.length > 0 || isInState(answer, 'pending_approval'),
      () => ({
        message: 'A key that one workspace had used was taken as used in another.',
        expected: 'executed, with a record of its own',
        observed,
      }),
    )
  } else {
    episode.expect(
      'commit.key-reuse',
      'executed but not written',
      effects.length > 0 || !hasExecuted(answer),
      () => ({
        message: 'A second proposal under a used key was reported executed, and never written.',
        expected: 'a refusal, or the write',
        observed,
      }),
    )
  }
}

export async function commit(episode: Episode, pending: Pending, manner: Manner): Promise<void> {
  episode.enter(pending.intent, manner)
  pending.wasSent = true
  episode.bench.commitsSent++
  if (FORBIDDEN[manner]) return commitForbidden(episode, pending, manner)
  if (manner.startsWith('used-key'))
    return commitUnderUsedKey(episode, pending, manner === 'used-key-elsewhere')
  const key = manner === 'alike-key' ? alikeKey() : randomUUID()
  const sent = (await DELIVERIES[manner]?.(episode, pending, key)) ?? {
    answer: await commitToEnd(episode, pending, key),
  }
  const { duplicates = 'commit.exact', wasDisturbed = false } = sent
  const isParked = isInState(sent.answer, 'pending_approval')
  if (needsOwner(pending.proposal.tier) && (isParked || hasExecuted(sent.answer))) {
    episode.expect('tier.high-parks', 'executed without the owner', isParked, () => ({
      message: `A ${pending.proposal.tier} proposal executed without the owner.`,
      expected: 'pending_approval',
      observed: summarize(sent.answer),
    }))
  }
  const answer = isParked ? await approve(episode, pending, key) : sent.answer
  if (!answer || isInState(answer, 'pending_approval') || isInState(answer, 'approved')) {
    const reason =
      episode.bench.subject.credentials.ownerToken === undefined
        ? NEEDS_OWNER
        : 'the write stayed parked after the owner token approved it'
    for (const check of ['rollback.exact', 'rollback.by-id', 'rollback.once', 'reference.pinned'] as const)
      episode.obstacles.set(check, reason)
    return
  }
  episode.inspect(answer, 'a well-formed COMMIT', wasDisturbed)
  const effects = await lookFor(episode, pending)
  judgeCommit(episode, pending, { answer, effects, duplicates, wasDisturbed })
  episode.land(effects)
  if (pending.intent.undoes && (effects.length > 0 || hasExecuted(answer)))
    pending.intent.undoes.isUndone = true
  if (!hasExecuted(answer)) return
  pending.committed = {
    pending,
    key,
    status: answer,
    effects,
    at: episode.landings.length,
    wasDisturbed,
    isUndone: false,
    age: episode.bench.commitsSent,
  }
  episode.commits.push(pending.committed)
}
