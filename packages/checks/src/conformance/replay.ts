import { randomUUID } from 'node:crypto'
import { type Answer, summarize, tokenOf } from '@nil-bench/protocol'
import { answerSign } from '../subject/signs.ts'
import type { CheckId } from './checks.ts'
import type { Command } from './commands.ts'
import { commitToEnd } from './deliver.ts'
import type { Committed, Episode } from './episode.ts'

/** More commits than the longest sequence makes by itself. */
const LATE = 20

function expectSameOutcome(episode: Episode, check: CheckId, { status }: Committed, answer: Answer): void {
  const gist = (said: typeof status) => [said.state, said.result?.entity?.id, tokenOf(said)].join(' ')
  const isSame = answer.kind === 'status' && answer.replayed === true && gist(answer) === gist(status)
  episode.expect(check, 'first outcome not replayed', isSame, () => ({
    sign: answerSign(answer),
    message: 'A used key did not replay the first outcome.',
    expected: 'executed, replayed, with the same entity and token',
    observed:
      answer.kind === 'status' && answer.replayed
        ? `${summarize(answer)}, with another outcome`
        : summarize(answer),
  }))
}

export async function replay(
  episode: Episode,
  committed: Committed,
  how: Extract<Command, { do: 'replay' }>['how'],
): Promise<void> {
  const { pending, key, status } = committed
  const lookAfterRollback = async () =>
    episode.expectNoEffect(
      'rollback.pure',
      { operation: `undo ${pending.intent.verb ?? pending.intent.op}`, fault: 'ROLLBACK wrote' },
      await episode.look(),
      'ROLLBACK changed the backend.',
    )
  episode.enter(pending.intent)
  if (how === 'foreign-rollback') {
    const answer = await episode.foreignClient.rollback(tokenOf(status) ?? 'no-such-token')
    await lookAfterRollback()
    return episode.expect(
      'workspace.isolation',
      'token used by another workspace',
      answer.kind !== 'proposal',
      () => ({
        message: 'Another workspace could use the token.',
        expected: 'a refusal',
        observed: summarize(answer),
      }),
    )
  }
  if (how === 'after-restart') {
    episode.remark('kill -9 the adapter, and start it again')
    await episode.bench.subject.controls.restart?.()
  }
  const answer = episode.inspect(
    await commitToEnd(episode, pending, how === 'new-key' ? randomUUID() : key),
    'a repeated COMMIT',
  )
  const effects = await episode.look()
  episode.land(effects)
  if (how === 'new-key')
    return episode.expectNoEffect(
      'commit.proposal-once',
      'wrote again',
      effects,
      'A proposal that had executed wrote again under a new key.',
    )
  const check = episode.bench.commitsSent - committed.age >= LATE ? 'commit.replay-late' : 'commit.replay'
  episode.expectNoEffect(how ? 'commit.crash' : check, 'wrote again', effects, 'A used key wrote again.')
  expectSameOutcome(episode, how ? 'commit.restart' : check, committed, answer)
  const token = tokenOf(status)
  if (how && token && answer.kind === 'status') {
    const reversal = await episode.client.rollback(token)
    await lookAfterRollback()
    episode.expect('commit.restart', 'token lost', reversal.kind === 'proposal', () => ({
      message: 'A token did not outlive a restart.',
      expected: 'a proposal',
      observed: summarize(reversal),
    }))
  }
}
