import { filterKeys, groupBy, show } from '@nil-bench/base'
import { needsOwner } from '@nil-bench/protocol'
import { CONTENT_KEY, type Effect } from '@nil-bench/witness'
import { declaresTarget } from '../../subject/undeclared.ts'
import { areClose, type Cell, cellsOf, deltaOf, isAutomatic, isPlainField } from '../cells.ts'
import { type Checker, tell } from '../checkers/checker.ts'
import type { CheckId } from '../checks.ts'
import { isAt } from '../curated/places.ts'
import type { Seen } from '../history.ts'
import type { Write } from './mapping.ts'

// Which records a commit wrote, and how often.

function adviceOn({ id, before, target, advice }: Seen, sign: string, { seen: [first] }: Write): string {
  if (first && before && id.startsWith(CONTENT_KEY))
    return `The witness has no id for the records of ${target}, and may have taken one for another: give each an \`id\`.`
  const isElsewhere = first && target !== first.main?.target
  return `${isElsewhere ? `If the verb is meant to, name ${target} in its preview. ` : ''}${advice?.[sign] ?? ''}`
}

export function checkScope(checker: Checker, check: CheckId, write: Write): void {
  const { effects, asked, seen } = write
  const { skeleton } = checker.history
  const stray = effects.filter(({ role }) => role === 'stray')
  checker.expectNoEffect(check, 'touched another record', stray, ([first], sign) => {
    const touched = first?.record ? `record ${first.record.name}` : `a record of ${first?.target}`
    return {
      message:
        `The commit touched ${touched}, which was not proposed. ${first && adviceOn(first, sign, write)}`.trim(),
      expected: 'a change to its own record only',
      observed: tell(effects),
    }
  })
  if (seen.length === 0 || Object.keys(skeleton.targets).length === 0) return
  const unlisted = asked.filter(({ target }) => !declaresTarget(skeleton, target))
  checker.expectNoEffect('verbs.declared-targets', 'wrote an unlisted target', unlisted, (same) => ({
    message: `A curated verb wrote ${same[0]?.target}, which describe does not list.`,
    expected: 'no change',
    observed: tell(same),
  }))
}

const createdIn = (effects: readonly Effect[], target: string) =>
  effects.filter((effect) => effect.target === target && !effect.before).length

/** Effects that suggest a second write: more records than the verb makes, twins, or a number moved twice. */
function surplus({ seen, asked, duplicates, pending }: Write): Seen[] {
  const { undoes } = pending.intent
  const usual = (target: string) =>
    Math.max(1, undoes?.effects.length ?? 0, ...seen.map((call) => createdIn(call.asked, target)))
  const content = ({ target, after = {} }: Effect) =>
    JSON.stringify([target, filterKeys(after, (name) => !isAutomatic(name))])
  const alike = groupBy(undoes ? [] : asked.filter(({ before }) => !before), content)
  const isMovedAgain = (cell: Cell) =>
    cellsOf(seen[0]?.asked ?? []).some((first) => {
      const times = (deltaOf(cell) ?? 0) / (deltaOf(first) ?? 0)
      return (
        isAt(first, cell) && isPlainField(cell.name) && times >= 1.5 && areClose(times, Math.round(times))
      )
    })
  return asked.filter((effect) =>
    effect.before
      ? duplicates !== 'commit.exact' && cellsOf([effect]).some(isMovedAgain)
      : createdIn(asked, effect.target) > usual(effect.target) ||
        Number(alike.get(content(effect))?.length) > 1,
  )
}

/** Returns whether it wrote only once. A second generic update or delete would not show. */
export function checkOnce(checker: Checker, write: Write): boolean {
  const { op } = write.pending.intent
  if (op === 'update' || op === 'delete') return true
  const again = surplus(write)
  // Restoring a deleted record counts as a create.
  const fault = { fault: 'wrote twice', ...(op === 'create' && { operation: op }) }
  checker.expect(write.duplicates, fault, again.length === 0, () => ({
    message: `One key wrote ${again.length > 1 ? `${again.length} records` : 'more than once'}.`,
    expected: 'the effect of one call',
    observed: tell(again),
  }))
  return again.length === 0
}

export function checkTier(checker: Checker, { pending: { proposal }, main, call }: Write): void {
  const stated = checker.history.skeleton.verb_details.find(({ verb }) => verb === call.verb)?.tier
  const deletes = main && !main.after
  if (!deletes && !needsOwner(stated)) return
  checker.expect(
    'tier.high-parks',
    { fault: 'proposed below HIGH', variants: [] },
    needsOwner(proposal.tier),
    () => ({
      message: `${deletes ? 'A delete' : `A verb that describe calls ${stated}`} is proposed below HIGH.`,
      expected: 'HIGH or CRITICAL',
      observed: show(proposal.tier),
    }),
  )
}
