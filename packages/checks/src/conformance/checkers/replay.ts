import { type Answer, summarize, tokenOf } from '@nil-bench/protocol'
import { answerSign } from '../../subject/signs.ts'
import type { CheckId } from '../checks.ts'
import type { Committed, Entry } from '../history.ts'
import type { Checker } from './checker.ts'

/** More commits than the longest sequence makes by itself. */
const LATE = 20

function expectSameOutcome(checker: Checker, check: CheckId, { status }: Committed, answer: Answer): void {
  const gist = (said: typeof status) => [said.state, said.result?.entity?.id, tokenOf(said)].join(' ')
  const isSame = answer.kind === 'status' && answer.replayed === true && gist(answer) === gist(status)
  checker.expect(check, 'first outcome not replayed', isSame, () => ({
    sign: answerSign(answer),
    message: 'A used key did not replay the first outcome.',
    expected: 'executed, replayed, with the same entity and token',
    observed:
      answer.kind === 'status' && answer.replayed
        ? `${summarize(answer)}, with another outcome`
        : summarize(answer),
  }))
}

export function checkReplay(
  checker: Checker,
  { committed, how, answer, effects, age }: Entry<'replay'>,
): void {
  checker.enter(committed.pending.intent)
  checker.inspect(answer, 'a repeated COMMIT')
  if (how === 'new-key') {
    checker.expectNoEffect(
      'commit.proposal-once',
      'wrote again',
      effects,
      'A proposal that had executed wrote again under a new key.',
    )
    return
  }
  const wasRestarted = how === 'after-restart'
  const check = age >= LATE ? 'commit.replay-late' : 'commit.replay'
  checker.expectNoEffect(
    wasRestarted ? 'commit.crash' : check,
    'wrote again',
    effects,
    'A used key wrote again.',
  )
  expectSameOutcome(checker, wasRestarted ? 'commit.restart' : check, committed, answer)
}

export function checkToken(checker: Checker, { committed, how, answer, effects }: Entry<'token'>): void {
  const { intent } = committed.pending
  checker.enter(intent)
  checker.expectNoEffect(
    'rollback.pure',
    { operation: `undo ${intent.verb ?? intent.op}`, fault: 'ROLLBACK wrote' },
    effects,
    'ROLLBACK changed the backend.',
  )
  if (how === 'foreign') {
    checker.expect(
      'workspace.isolation',
      'token used by another workspace',
      answer.kind !== 'proposal',
      () => ({
        message: 'Another workspace could use the token.',
        expected: 'a refusal',
        observed: summarize(answer),
      }),
    )
  } else {
    checker.expect('commit.restart', 'token lost', answer.kind === 'proposal', () => ({
      message: 'A token did not outlive a restart.',
      expected: 'a proposal',
      observed: summarize(answer),
    }))
  }
}
