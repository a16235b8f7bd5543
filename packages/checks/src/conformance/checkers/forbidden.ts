import { hasExecuted, summarize } from '@nil-bench/protocol'
import type { CheckId } from '../checks.ts'
import { MANNER_WORDS, type Manner } from '../commands.ts'
import type { Entry } from '../history.ts'
import { type Checker, tell } from './checker.ts'

const IF_OPEN = 'If the adapter is meant to be open, give nil-bench no token.'

type Rule = [check: CheckId, message: string]

const keyRequired = (manner: Manner): Rule => [
  'commit.key-required',
  `A commit${MANNER_WORDS[manner]} was accepted.`,
]
const authRequired = (manner: Manner): Rule => [
  'auth.required',
  `A commit${MANNER_WORDS[manner]} executed. ${IF_OPEN}`,
]

const RULES: Partial<Record<Manner, Rule>> = {
  'no-token': authRequired('no-token'),
  'wrong-token': authRequired('wrong-token'),
  'no-key': keyRequired('no-key'),
  'empty-key': keyRequired('empty-key'),
  'short-key': keyRequired('short-key'),
  foreign: ['workspace.isolation', 'Another workspace committed the proposal.'],
  expired: ['commit.expiry', 'A proposal executed after its expires_at.'],
  rejected: ['decide.owner-only', 'A write that the owner rejected executed.'],
  'self-approved': ['decide.owner-only', 'The agent’s own credential approved a parked write.'],
}

export function checkForbidden(checker: Checker, entry: Entry<'forbidden'>): void {
  const { pending, manner, read, effects } = entry
  const rule = RULES[manner]
  if (!rule) throw new Error(`No rule judges a commit that is sent as ${manner}.`)
  const [check, message] = rule
  checker.enter(pending.intent, manner)
  if (read) {
    checker.expect(check, { operation: 'read', fault: 'answered' }, read.kind !== 'data', () => ({
      message: `A read${MANNER_WORDS[manner]} was answered. ${IF_OPEN}`,
      expected: 'HTTP 401',
      observed: summarize(read),
    }))
  }
  if ('obstacle' in entry) {
    checker.cannot(check, entry.obstacle)
    return
  }
  const { answer } = entry
  checker.inspect(answer, `a COMMIT${MANNER_WORDS[manner]}`)
  checker.expect(check, 'not refused', effects.length === 0 && !hasExecuted(answer), () => ({
    message,
    expected: 'a refusal, and no change',
    observed: `${summarize(answer)}; ${tell(effects)}`,
  }))
}
