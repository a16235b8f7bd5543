import { own, quotes, show } from '@nil-bench/base'
import { summarize, tokenOf } from '@nil-bench/protocol'
import { answerSign } from '../../subject/signs.ts'
import { tagsIn } from '../../subject/values.ts'
import type { Committed, Entry, Pending } from '../history.ts'
import type { Checker } from './checker.ts'
import { isGuarded, isUndone, laterEffects, requiredUndoCheck } from './past.ts'
import { previewText } from './wire-shape.ts'

function checkPreview(checker: Checker, { proposal, intent, before }: Pending): void {
  const text = previewText(proposal)
  const label = checker.history.profile?.label.name ?? ''
  if (intent.undoes || !Object.hasOwn(intent.data, label)) return
  // Only the run's tags are looked for: how a preview writes other values is the adapter's choice.
  const facts = tagsIn(
    [intent.data[label], intent.op === 'update' && own(before, label)],
    checker.history.tag,
  )
  const shown = `${text} ${JSON.stringify(proposal.resolved)}`
  checker.expect(
    'preview.facts',
    'preview lacks a value',
    facts.every((fact) => shown.includes(fact)),
    () => ({
      sign: ['new', 'old'].filter((_, i) => !shown.includes(facts[i] ?? '')).join(' and '),
      message: `The preview of ${intent.op === 'update' ? 'an update lacks the value before or after' : 'a create lacks its values'}.`,
      expected: `a preview with ${facts.join(' and ')}`,
      observed: show(text),
    }),
  )
}

function checkLabels(
  checker: Checker,
  { proposal }: Pending,
  related: Entry<'propose'>['related'] = [],
): void {
  const text = previewText(proposal)
  for (const { field, texts } of related) {
    // A preview may escape or shorten a label.
    const isNamed = texts.some((label) => quotes(text, label.slice(0, 20)))
    checker.expect('preview.labels', { fault: 'id only', field }, isNamed, () => ({
      message: `The preview gives ${field} by its id alone, which tells an owner nothing.`,
      expected: `a preview with ${show(texts[0], 60)}`,
      observed: show(text),
    }))
  }
  if (related.length === 0) checker.cannot('preview.labels', 'no field takes the id of a related record')
}

export function checkRetriedRollback(checker: Checker, { first, retries }: Entry<'retry-rollback'>): void {
  checker.situation = { operation: 'undo' }
  const rejectsKey = first.kind === 'refusal' && first.code === 'MALFORMED'
  if (first.kind !== 'proposal' && !rejectsKey) {
    checker.cannot('rollback.replay', `the first ROLLBACK was ${summarize(first)}`)
    return
  }
  for (const [i, answer] of retries.entries()) {
    const id = answer.kind === 'proposal' ? answer.id : answer.kind === 'status' && answer.proposal
    const when = i === 0 ? 'before' : 'after'
    checker.expect(
      'rollback.replay',
      `not replayed ${when} the commit`,
      first.kind === 'proposal' && id === first.id,
      () => ({
        message: `A ROLLBACK that was retried with its idempotency_key, ${when} its commit, did not replay.`,
        expected: 'the first proposal, or its status',
        observed: answer.kind === 'proposal' ? 'another proposal' : summarize(answer),
      }),
    )
  }
}

function checkHasToken(checker: Checker, { status }: Committed): void {
  checker.require('rollback.exact', 'no token', tokenOf(status) !== undefined, () => ({
    message: 'A commit that is not IRREVERSIBLE came without a token.',
    expected: 'a compensation token',
    observed: show(status.compensation),
  }))
}

export function checkNoToken(checker: Checker, { intent }: Entry<'no-token'>): void {
  checker.enter(intent)
  if (intent.undoes) checkHasToken(checker, intent.undoes)
}

export function checkPropose(
  checker: Checker,
  { intent, answer, effects, isAmbiguous, pending, related }: Entry<'propose'>,
): void {
  const { undoes } = intent
  checker.enter(intent)
  if (undoes) checkHasToken(checker, undoes)
  const request = undoes ? 'ROLLBACK' : 'PROPOSE'
  checker.inspect(answer, `a well-formed ${request}`)
  checker.expectNoEffect(
    undoes ? 'rollback.pure' : 'propose.pure',
    `${request} wrote`,
    effects,
    `${request} changed the backend.`,
  )
  const duty = undoes && requiredUndoCheck(checker, undoes)
  if (duty && !isGuarded(checker, duty, answer)) {
    checker.require(duty, 'no preview', answer.kind === 'proposal' && previewText(answer) !== '', () => ({
      sign: answerSign(answer),
      message: 'A fresh token gave no preview of the reversal.',
      expected: 'a proposal with a preview',
      observed: summarize(answer),
    }))
  }
  if (isAmbiguous) {
    checker.expect('reference.unresolved', 'ambiguous name accepted', answer.kind !== 'proposal', () => ({
      message: 'A name that two records have got a proposal.',
      expected: 'refused (AMBIGUOUS)',
      observed: summarize(answer),
    }))
    return
  }
  if (pending && !undoes) checkLabels(checker, pending, related)
  if (pending) checkPreview(checker, pending)
  else if (intent.byName) checker.cannot('reference.pinned', 'the adapter does not take a name for an id')
  else if (undoes && isUndone(checker.history, undoes)) checker.pass('rollback.once', 'reversed again')
  else if (undoes && laterEffects(checker.history, undoes.at).length > 0)
    checker.pass('rollback.later-edit', 'erased a later edit')
}
