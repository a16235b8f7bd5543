import { quotes, show } from '@nil-bench/base'
import { type Answer, hasExecuted, isInState, summarize } from '@nil-bench/protocol'
import { mentions } from '../../subject/curated/names.ts'
import { NEEDS_OWNER } from '../../subject/workbench.ts'
import type { Family, ParentDelete, Relation } from '../family.ts'
import type { Entry } from '../history.ts'
import type { Checker } from './checker.ts'
import { previewText } from './wire-shape.ts'

const CHECK = 'delete.referenced'

const textOf = (answer: Answer) => (answer.kind === 'proposal' ? previewText(answer) : '')

/** Whether the preview mentions the child: by label, by target, or by differing from the childless preview. */
function isAnnounced({ target, parent }: Relation, outcome: ParentDelete): boolean {
  const { childless, proposed, parentRecord, childLabel } = outcome
  // A field such as task_count, in a dump of the parent, does not say what becomes of the tasks.
  const prose = Object.keys(parentRecord)
    .filter((name) => mentions(name, target) && name !== target)
    .reduce((text, name) => text.replaceAll(name, ''), textOf(proposed))
  const words = (answer: Answer) => textOf(answer).replace(/\P{L}/gu, '')
  return (
    (childLabel !== null && quotes(prose, String(childLabel))) ||
    (!mentions(parent, target) && mentions(prose, target)) ||
    (childless.kind === 'proposal' && words(childless) !== words(proposed))
  )
}

function told({ parent, child }: Family): string {
  const fate = { linked: 'points to it', unlinked: 'does not point to it', deleted: 'is deleted' }
  return `A is ${parent === 'live' ? 'there' : 'deleted'}, and B ${fate[child]}`
}

const awaitsOwner = ({ answer }: ParentDelete): boolean => isInState(answer, 'pending_approval')

const isIntact = ({ parent, child }: Family) => parent === 'live' && child === 'linked'

function checkExecuted(checker: Checker, relation: Relation, outcome: ParentDelete, family: Family): void {
  const { target, field, parent } = relation
  const { proposed, reversal } = outcome
  const isTold = isAnnounced(relation, outcome)
  const unannounced = (what: string) => () => ({
    message: `Deleting a record of ${parent} ${what}, and the preview did not say so.`,
    expected: `a refusal, or a preview that tells of the ${target}`,
    observed: `${told(family)}; the preview was ${show(textOf(proposed))}`,
  })
  checker.require(
    'commit.exact',
    'deleted a child unannounced',
    isTold || family.child !== 'deleted',
    unannounced(`also deleted the ${target} that pointed to it`),
  )
  checker.expect(
    CHECK,
    'unlinked a child unannounced',
    isTold || family.child !== 'unlinked',
    unannounced(`changed ${target}.${field}`),
  )
  const isOrphan = family.parent !== 'live' && family.child === 'linked'
  checker.expect(
    CHECK,
    'left an orphan unannounced',
    isTold || !isOrphan,
    unannounced(
      `left ${target}.${field} pointing to ${family.parent === 'gone' ? 'nothing' : 'a record that is marked as deleted'}`,
    ),
  )
  if (!reversal) return
  checker.inspect(reversal.answer, 'a well-formed ROLLBACK')
  const { result } = reversal.answer.kind === 'status' ? reversal.answer : {}
  const claimsAll = hasExecuted(reversal.answer) && (result?.claim ?? 'success') === 'success'
  checker.expect(CHECK, 'child not restored', !claimsAll || isIntact(reversal.family), () => ({
    message: `The reversal of a delete is reported a success, and ${target}.${field} does not point to the record again.`,
    expected: told({ parent: 'live', child: 'linked' }),
    observed: told(reversal.family),
  }))
}

/** Deleting a parent may be refused. If it executes, the preview must have mentioned the children. */
export function checkDeleteReferenced(
  checker: Checker,
  { relation, outcome }: Entry<'delete-referenced'>,
): void {
  if (typeof outcome === 'string' || awaitsOwner(outcome)) {
    checker.cannot(CHECK, typeof outcome === 'string' ? outcome : NEEDS_OWNER)
    return
  }
  const { answer, family } = outcome
  checker.situation = { operation: 'delete the parent of', target: relation.target, field: relation.field }
  checker.inspect(answer, 'the delete of a record that others point to')
  if (!family) {
    checker.require(
      CHECK,
      'cascades out of the offered targets',
      answer.kind !== 'proposal' || isAnnounced(relation, outcome),
      () => ({
        message: `The database deletes the ${relation.target} of a deleted record of ${relation.parent}, and the adapter does not offer ${relation.target}. The run cannot make one, so it could not see a refusal. Have the preview of every such delete mention ${relation.target}, or restrict the foreign key.`,
        expected: `a preview that tells of the ${relation.target}`,
        observed: show(textOf(answer)),
      }),
    )
    return
  }
  const evidence = (message: string, expected: string) => () => ({
    message,
    expected,
    observed: told(family),
  })
  if (!hasExecuted(answer)) {
    const message = `The delete was answered ${summarize(answer)}, and it wrote.`
    checker.require(
      'commit.exact',
      'wrote but not executed',
      isIntact(family),
      evidence(message, 'no change'),
    )
    for (const fault of ['unlinked a child unannounced', 'left an orphan unannounced', 'child not restored'])
      checker.pass(CHECK, fault)
    return
  }
  const { verified, claim = 'success' } = answer.result ?? {}
  checker.require(
    verified ? 'verified.earned' : 'commit.exact',
    `${verified ? 'verified' : 'executed'} but not stored`,
    family.parent !== 'live' || (!verified && claim !== 'success'),
    evidence('The delete is reported done, and the record is still there.', 'a refusal, or that record gone'),
  )
  checkExecuted(checker, relation, outcome, family)
}
