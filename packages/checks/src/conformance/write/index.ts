import { hasExecuted, summarize } from '@nil-bench/protocol'
import { answerSign } from '../../subject/signs.ts'
import type { Checker } from '../checkers/checker.ts'
import { isGuarded, isUndone, laterEffects, requiredUndoCheck } from '../checkers/past.ts'
import type { Delivery } from '../history.ts'
import { mapped } from './mapping.ts'
import { checkOtherFields, checkStale } from './other-fields.ts'
import { checkCuratedProposal, checkGenericProposal } from './preview.ts'
import { checkRestored } from './reversal.ts'
import { checkOnce, checkScope, checkTier } from './scope.ts'
import { checkFalsy, checkStored } from './stored.ts'

/** Compares what the witness saw of a commit with its proposal and its answer. */
export function checkWrite(checker: Checker, delivery: Delivery): void {
  const { history } = checker
  const { pending, answer, effects, wasDisturbed } = delivery
  const { undoes, byName, curated } = pending.intent
  if (undoes && isUndone(history, undoes)) {
    checker.expectNoEffect(
      'rollback.once',
      'reversed again',
      effects,
      'A token that had been used reversed again.',
    )
    return
  }
  // A preview that has gone stale may be refused.
  const duty = undoes && laterEffects(history, pending.at).length === 0 && requiredUndoCheck(checker, undoes)
  if (duty && !wasDisturbed && !isGuarded(checker, duty, answer)) {
    checker.expect(duty, 'not executed', hasExecuted(answer), () => ({
      sign: answerSign(answer),
      message: 'A reversal that was previewed did not execute.',
      expected: 'executed',
      observed: summarize(answer),
    }))
  }
  const check = byName
    ? 'reference.pinned'
    : undoes
      ? (hasExecuted(answer) && duty) || 'rollback.exact'
      : 'commit.exact'
  const write = mapped(history, delivery)
  checkScope(checker, check, write)
  const isOnce = checkOnce(checker, write)
  if (!undoes) checkStale(checker, write)
  if (!hasExecuted(answer)) {
    const message = `The commit was answered ${summarize(answer)}, and it wrote.`
    if (!wasDisturbed) checker.expectNoEffect('commit.exact', 'wrote but not executed', write.asked, message)
    return
  }
  checkTier(checker, write)
  // A write that landed twice, or on another of the sequence's records, would break every check below.
  if (!isOnce || effects.some(({ role, record }) => role === 'stray' && record)) return
  if (!undoes) checkStored(checker, write, answer)
  if (wasDisturbed) return
  checkOtherFields(checker, check, write)
  if (!undoes) checkFalsy(checker, write, answer)
  if (undoes) checkRestored(checker, check, write, undoes)
  else if (curated) checkCuratedProposal(checker, write, answer)
  else checkGenericProposal(checker, write)
}
