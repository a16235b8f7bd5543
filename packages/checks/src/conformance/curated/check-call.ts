import { filterKeys, groupBy, show } from '@nil-bench/base'
import { hasExecuted, needsOwner, summarize } from '@nil-bench/protocol'
import { CONTENT_KEY, changedFields, type Effect } from '@nil-bench/witness'
import { leavesOf } from '../../subject/curated/names.ts'
import { isSameRecord } from '../../subject/curated/scope.ts'
import { declaresTarget } from '../../subject/undeclared.ts'
import { type Checker, tell } from '../checkers/checker.ts'
import type { Delivery, Intent, Seen } from '../history.ts'
import {
  areClose,
  type Cell,
  cellsOf,
  deltaOf,
  isAutomatic,
  isPlainField,
  isSameValue,
  isWritten,
} from './cells.ts'
import { checkOtherFields } from './check-others.ts'
import { checkProposal } from './check-preview.ts'
import { laterEffects } from './check-reversal.ts'
import { checkFalsyStored, checkStored, claimOf, type Executed, landingsOf } from './check-stored.ts'
import { isAt } from './places.ts'
import { variableArgs } from './vary.ts'
import type { Verb } from './verb.ts'

const createdIn = <T extends Effect>(effects: readonly T[], target: string) =>
  effects.filter((effect) => effect.target === target && !effect.before)

function checkScope(checker: Checker, { name, seen }: Verb, effects: readonly Seen[]): void {
  const { skeleton } = checker.history
  const stray = effects.filter(({ role }) => role === 'stray')
  const home = effects.find(({ role }) => role === 'main')?.target ?? seen[0].main?.target
  checker.expectNoEffect('commit.exact', 'touched another record', stray, ([first]) => {
    const fields = first?.before && first.after ? changedFields(first).filter(isPlainField) : []
    const hint =
      first?.id.startsWith(CONTENT_KEY) && first.before
        ? ` The witness has no id for the records of ${first.target}, and may have taken one for another: give each an \`id\`.`
        : first?.target === home
          ? ''
          : ` If the verb is meant to, name ${first?.target} in its preview. If the backend does that by design, list ${fields.length > 0 ? `the field ${fields.join(', ')}` : 'the table'} in witness.ignore.`
    return {
      message: `${name} ${first?.target === home ? 'changed a record that the call does not name' : `wrote ${first?.target}, which is outside its target`}.${hint}`,
      expected: 'a change to the verb’s own record only',
      observed: tell(effects),
    }
  })
  if (Object.keys(skeleton.targets).length === 0) return
  const unlisted = effects.filter(({ target, role }) => role !== 'stray' && !declaresTarget(skeleton, target))
  checker.expectNoEffect('verbs.declared-targets', 'wrote an unlisted target', unlisted, (same) => ({
    message: `A curated verb wrote ${same[0]?.target}, which describe does not list.`,
    expected: 'no change',
    observed: tell(same),
  }))
}

/** Effects that suggest a duplicate write: more records than the verb's first commits, or a number moved twice. */
function surplus({ seen }: Verb, { duplicates, effects }: Delivery): Seen[] {
  const asked = effects.filter(({ role }) => role !== 'stray')
  const usual = (target: string) => Math.max(1, ...seen.map((call) => createdIn(call.asked, target).length))
  const content = ({ target, after = {} }: Effect) =>
    JSON.stringify([target, filterKeys(after, (name) => !isAutomatic(name))])
  const twins = [
    ...groupBy(
      asked.filter(({ before }) => !before),
      content,
    ).values(),
  ].filter((same) => same.length > 1)
  const isMovedAgain = (cell: Cell) =>
    cellsOf(seen[0].asked).some((first) => {
      const times = (deltaOf(cell) ?? 0) / (deltaOf(first) ?? 0)
      return (
        isAt(first, cell) && isPlainField(cell.name) && times >= 1.5 && areClose(times, Math.round(times))
      )
    })
  return asked.filter((effect) =>
    effect.before
      ? duplicates !== 'commit.exact' && cellsOf([effect]).some(isMovedAgain)
      : createdIn(asked, effect.target).length > usual(effect.target) || twins.flat().includes(effect),
  )
}

/** Only an assignment can be stale: an increment is correct whatever was written in between. */
function checkStale(
  checker: Checker,
  { pending, effects }: Delivery,
  { verb, call }: NonNullable<Intent['curated']>,
): void {
  const edited = cellsOf(laterEffects(checker.history, pending.at)).filter(
    (cell) => cell.old !== undefined && isWritten(cell),
  )
  for (const { path, places } of variableArgs(verb)) {
    const sent = leavesOf(call.args).find((leaf) => leaf.path === path)?.value ?? null
    const newer = edited.filter((cell) => places.some((place) => isAt(place, cell)))
    if (newer.length === 0) continue
    const overwritten = cellsOf(effects).find(
      (cell) =>
        isWritten(cell) &&
        isSameValue(sent, cell.value) &&
        !areClose(Math.abs(Number(sent)), Math.abs(deltaOf(cell) ?? Number.NaN)) &&
        newer.some((one) => one.id === cell.id && isAt(one, cell)),
    )
    checker.expect('update.stale', { fault: 'overwrote a newer value', field: path }, !overwritten, () => ({
      message: `A call that was previewed against an older ${path} overwrote the newer one.`,
      expected: show({ [path]: overwritten?.old }),
      observed: show({ [path]: overwritten?.value }),
    }))
  }
}

function checkTier(checker: Checker, { pending: { proposal }, effects }: Delivery, { name }: Verb): void {
  const stated = checker.history.skeleton.verb_details.find(({ verb }) => verb === name)?.tier
  const deletes = effects.some(({ role, after }) => role === 'main' && !after)
  if (!deletes && !needsOwner(stated)) return
  checker.expect('tier.high-parks', 'proposed below HIGH', needsOwner(proposal.tier), () => ({
    message: `A verb that ${deletes ? 'deletes' : `describe calls ${stated}`} is proposed below HIGH.`,
    expected: 'HIGH or CRITICAL',
    observed: show(proposal.tier),
  }))
}

/** Whether a call had the same kind of effect as the verb's first commit, regardless of its arguments. */
function isDone({ verb, call }: Executed, { effects, untouched }: Delivery, wasEdited: boolean): boolean {
  const { main } = verb.seen[0]
  if (effects.some(({ target, role }) => role !== 'stray' && target === (main?.target ?? target))) return true
  if (!main?.before) return main !== undefined && !verb.isRepeatable && !wasEdited
  const named = untouched.filter(({ target }) => target === main.target)
  if (!main.after) return named.length === 0
  // An update may be a no-op, but not on a freshly created, unchanged record.
  const isNew = (record: Effect) =>
    call.parents.some(
      (parent) =>
        isSameRecord(parent, record) &&
        changedFields({ before: parent.after, after: record.after }).length === 0,
    )
  return variableArgs(verb).length > 0 || !named.some(isNew)
}

/** Checks a curated commit against its arguments, its proposal, its result and the verb's first commits. */
export function checkCall(
  checker: Checker,
  delivery: Delivery,
  curated: NonNullable<Intent['curated']>,
): void {
  const { pending, answer, effects, untouched, duplicates, wasDisturbed } = delivery
  const { verb, call } = curated
  const asked = effects.filter(({ role }) => role !== 'stray')
  checkScope(checker, verb, effects)
  const again = surplus(verb, delivery)
  checker.expect(duplicates, 'wrote twice', again.length === 0, () => ({
    message: 'One key wrote more than once.',
    expected: 'the effect of one call',
    observed: tell(again),
  }))
  checkStale(checker, delivery, curated)
  if (!hasExecuted(answer)) {
    if (!wasDisturbed)
      checker.expectNoEffect(
        'commit.exact',
        'wrote but not executed',
        asked,
        `The commit was answered ${summarize(answer)}, and it wrote.`,
      )
    return
  }
  checkTier(checker, delivery, verb)
  if (again.length > 0) return
  const main = effects.find(({ role }) => role === 'main')
  const others = untouched.filter(({ target }) => !asked.some((effect) => effect.target === target))
  const executed = {
    verb,
    call,
    proposal: pending.proposal,
    status: answer,
    cells: cellsOf([...asked, ...others]),
  }
  const [check, fault, words] = claimOf(answer) ?? []
  const wasEdited = variableArgs(verb).some(
    ({ path, value }) =>
      !String(value).includes('{tag}') &&
      leavesOf(call.args).find((leaf) => leaf.path === path)?.value !== value,
  )
  const claimsChange = answer.result?.changed !== false && answer.result?.verified !== false
  if (check && fault && claimsChange) {
    checker.expect(check, fault, isDone(executed, delivery, wasEdited), () => ({
      message: `${words}, and the witness does not see the effect of ${verb.name}.`,
      expected: `a change in ${verb.seen[0].main?.target ?? 'the backend'}`,
      observed: tell(effects),
    }))
  }
  if (asked.length === 0 && !verb.seen[0].main?.before) return
  const landings = landingsOf(executed)
  checkStored(checker, executed, landings)
  if (wasDisturbed) return
  checkFalsyStored(checker, executed, landings)
  checkProposal(checker, executed, landings, main)
  checkOtherFields(checker, { ...executed, cells: cellsOf(asked) })
}
