import { type Answer, hasExecuted, isInState, needsOwner, summarize } from '@nil-bench/protocol'
import { NEEDS_OWNER } from '../../subject/workbench.ts'
import type { CheckId } from '../checks.ts'
import type { Manner } from '../commands.ts'
import type { Entry } from '../history.ts'
import { OUT_OF_REACH } from '../needs.ts'
import { checkWrite } from '../write/index.ts'
import { type Checker, tell } from './checker.ts'
import { laterEffects } from './past.ts'

/** The check that a second write would break, for each manner that sends a commit more than once. */
const ONCE: Partial<Record<Manner, CheckId>> = {
  overlap: 'commit.overlap',
  timeout: 'commit.timeout',
  'write-then-error': 'commit.backend-error',
  'failed-read-back': 'commit.backend-error',
  crash: 'commit.crash',
}

const NEED_A_DELETE = ['rollback.exact', 'rollback.by-id', 'rollback.once', 'reference.pinned'] as const

function checkAlikeKey(checker: Checker, answer: Answer): void {
  const isTakenForUsed =
    answer.kind === 'refusal'
      ? /key/i.test(`${answer.field} ${answer.message}`)
      : answer.kind === 'status' && answer.replayed === true
  checker.expect('commit.replay', 'new key taken as used', !isTakenForUsed, () => ({
    message: 'A new key was taken for an earlier one that begins alike.',
    expected: 'executed',
    observed: summarize(answer),
  }))
}

function checkDelivery(checker: Checker, { manner, sent }: Entry<'commit'>): void {
  const { answer, overlapping = [], wasInjected } = sent
  for (const one of overlapping) checker.inspect(one, 'an overlapping COMMIT')
  if (manner === 'alike-key') checkAlikeKey(checker, answer)
  if (manner !== 'failing-events') return
  if (!wasInjected) checker.cannot('commit.event-failure', 'the adapter sent no event to the listener')
  else {
    checker.expect('commit.event-failure', 'not executed', hasExecuted(answer), () => ({
      message: 'A commit failed because its event could not be delivered.',
      expected: 'executed',
      observed: summarize(answer),
    }))
  }
}

function checkParking(checker: Checker, { pending, sent, whileParked }: Entry<'commit'>): void {
  const { tier } = pending.proposal
  if (needsOwner(tier) && (whileParked || hasExecuted(sent.answer))) {
    const explain = () => ({
      message: `A ${tier} proposal executed without the owner.`,
      expected: 'pending_approval',
      observed: summarize(sent.answer),
    })
    const [fault, isParked] = ['executed without the owner', whileParked !== undefined]
    checker.expect('tier.high-parks', fault, isParked, explain)
    // Setting an owner token means relying on approval. Report one finding, whichever write shows it.
    if (checker.history.hasOwnerToken)
      checker.require(
        'decide.owner-only',
        { fault, operation: undefined, target: undefined, variants: [] },
        isParked,
        explain,
      )
  }
  if (whileParked)
    checker.expectNoEffect(
      'decide.owner-only',
      'wrote while parked',
      whileParked,
      'A commit that answered pending_approval wrote.',
    )
}

/** Checks that `executed` did not precede the write. Reports one finding, whichever write shows it. */
function checkTiming(checker: Checker, { wasEarly }: Entry<'commit'>, answer: Answer): void {
  if (!hasExecuted(answer)) return
  checker.require(
    answer.result?.verified ? 'verified.earned' : 'commit.exact',
    { fault: 'executed before it wrote', operation: undefined, target: undefined, variants: [] },
    !wasEarly,
    () => ({
      message: 'A commit was reported executed before its write landed. Answer `executing` until it has.',
      expected: 'the write, by the time of the answer',
      observed: 'the witness saw it only later',
    }),
  )
}

/** Keeps a check that was never exercised from counting as passed. */
function discountUntested(
  checker: Checker,
  { pending, manner, sent, effects }: Entry<'commit'>,
  answer: Answer,
): void {
  const { history } = checker
  const noFault = history.canInjectFaults ? 'the fault met no call to the backend' : OUT_OF_REACH.faults
  const once = ONCE[manner]
  if (once && !sent.wasInjected) checker.withdraw(once, noFault)
  else if (!hasExecuted(answer) && effects.length === 0) {
    const reason = `the commit was answered ${summarize(answer)}, and wrote nothing`
    checker.discount('commit.exact')
    checker.cannot('commit.exact', reason)
    if (once) checker.withdraw(once, reason)
  }
  // Accepting a new idempotency key does not test the replay of a used one.
  if (manner === 'alike-key') checker.discount('commit.replay')
  // Without an injected loss, a hard-coded `verified: true` would pass too.
  if (manner === 'drop' || manner === 'alter') {
    if (!sent.wasInjected) checker.withdraw('verified.earned', noFault)
  } else {
    checker.discount('verified.earned')
    if (!history.canInjectFaults) checker.cannot('verified.earned', noFault)
  }
  if (pending.intent.byName && laterEffects(history, pending.at).length === 0)
    checker.withdraw('reference.pinned', 'the record could not be renamed before the commit')
}

export function checkCommit(checker: Checker, entry: Entry<'commit'>): void {
  const { pending, manner, answer, sent } = entry
  const { wasDisturbed = false } = sent
  checker.enter(pending.intent, manner)
  checkDelivery(checker, entry)
  checkParking(checker, entry)
  if (!answer) {
    const reason = checker.history.hasOwnerToken
      ? 'the write stayed parked after the owner token approved it'
      : NEEDS_OWNER
    for (const check of NEED_A_DELETE) checker.cannot(check, reason)
    return
  }
  checker.inspect(answer, 'a well-formed COMMIT', wasDisturbed)
  checkWrite(checker, {
    ...entry,
    answer,
    wasDisturbed,
    duplicates: ONCE[manner] ?? 'commit.exact',
  })
  checkTiming(checker, entry, answer)
  discountUntested(checker, entry, answer)
}

export function checkUsedKey(checker: Checker, entry: Entry<'used-key'>): void {
  const isForeign = entry.manner === 'used-key-elsewhere'
  if ('obstacle' in entry) {
    checker.cannot(isForeign ? 'workspace.keys' : 'commit.key-reuse', entry.obstacle)
    return
  }
  const { pending, manner, answer, effects } = entry
  checker.enter(pending.intent, manner)
  checker.inspect(answer, 'a COMMIT with a used key')
  const observed = `${summarize(answer)}; ${tell(effects)}`
  if (isForeign) {
    checker.expect(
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
    checker.expect(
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

export function checkAge(checker: Checker, { effects }: Entry<'age'>): void {
  checker.enter({ op: 'update', data: {} })
  const others = effects.filter(({ record }) => !record)
  checker.expectNoEffect(
    'commit.exact',
    'touched another record',
    others,
    'A run of updates touched another record.',
  )
}
