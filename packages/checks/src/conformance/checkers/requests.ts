import { hasExecuted, summarize } from '@nil-bench/protocol'
import { answerSign } from '../../subject/signs.ts'
import { type Entry, isCommit } from '../history.ts'
import type { Checker } from './checker.ts'

// Requests that must change nothing.

export function checkStatus(checker: Checker, { pending, answer, effects }: Entry<'status'>): void {
  checker.inspect(answer, 'STATUS')
  checker.expectNoEffect('propose.pure', 'STATUS wrote', effects, 'STATUS changed the backend.')
  const sent = checker.history.entries.filter(isCommit).find((entry) => entry.pending === pending)
  const isExecuted = sent?.type === 'commit' && sent.answer !== undefined && hasExecuted(sent.answer)
  if (sent && !isExecuted) return
  const about = pending ? (isExecuted ? 'an executed' : 'an uncommitted') : 'an unknown'
  checker.expect(
    'status.truthful',
    `STATUS wrong about ${about} proposal`,
    hasExecuted(answer) === isExecuted,
    () => ({
      message: `STATUS is wrong about a proposal that ${isExecuted ? 'has executed' : 'was never committed'}.`,
      expected: isExecuted ? 'executed' : 'any state but executed',
      observed: summarize(answer),
    }),
  )
}

export function checkRead(checker: Checker, { effects }: Entry<'read'>): void {
  checker.situation = { target: checker.history.profile?.target }
  checker.expectNoEffect('propose.pure', 'QUERY wrote', effects, 'QUERY changed the backend.')
}

export function checkProbe(checker: Checker, { name, check, codes, answer, effects }: Entry<'probe'>): void {
  checker.inspect(answer, `A request with ${name}`)
  if (check === 'refusal.no-crash') {
    if (!name.includes('real proposal'))
      checker.expectNoEffect(
        'propose.pure',
        `${name} wrote`,
        effects,
        'A malformed request changed the backend.',
      )
    return
  }
  checker.expectNoEffect(
    check === 'rollback.unknown-token' ? 'rollback.pure' : 'propose.pure',
    `${name} wrote`,
    effects,
    'A request that should be refused changed the backend.',
  )
  // A 500 has been counted as a crash.
  if (answer.httpStatus >= 500 && check !== 'rollback.unknown-token') return
  const isAccepted = answer.kind === 'proposal' || hasExecuted(answer)
  const isRight =
    !codes ||
    (answer.kind === 'refusal'
      ? codes.includes(answer.code)
      : answer.kind === 'status' && answer.state === 'expired')
  checker.expect(check, `${name} not rightly refused`, !isAccepted && isRight, () => ({
    sign: answerSign(answer),
    message: `A request with ${name} was ${isAccepted ? 'accepted' : 'not refused with the right code'}.`,
    expected: codes ? `refused (${codes[0]})` : 'a refusal',
    observed: summarize(answer),
  }))
}
