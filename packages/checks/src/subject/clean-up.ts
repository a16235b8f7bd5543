import { setTimeout as sleep } from 'node:timers/promises'
import { type JsonObject, listSome, memoize, own } from '@nil-bench/base'
import { type Answer, hasExecuted, rowsOf } from '@nil-bench/protocol'
import { type Effect, effectsBetween } from '@nil-bench/witness'
import { undoCuratedCalls } from './curated/undo.ts'
import { declaresTarget } from './undeclared.ts'
import { nameOf, type Workbench } from './workbench.ts'

/** The records that a delete did not remove. */
const stuckIn = memoize((_bench: Workbench) => new Set<string>())

/** Whether the adapter's own read has stopped listing a record of the run. */
async function isUnlisted(bench: Workbench, target: string, record: JsonObject): Promise<boolean> {
  const [name, value] = Object.entries(record).find(([, text]) => bench.isTagged({ text })) ?? [
    'id',
    record.id,
  ]
  if (value === undefined) return false
  const answer = await bench.client.query('resource.read', { target, match: { [name]: value } })
  return answer.kind === 'data' && !rowsOf(answer).some((row) => String(own(row, name)) === String(value))
}

/** Deletes some of the run's records through the adapter, and learns how the backend marks those that it keeps. */
export async function remove(bench: Workbench, records: readonly Effect[]): Promise<Answer[]> {
  const answers: Answer[] = []
  for (const { target, id } of records)
    answers.push(
      await bench.write('resource.delete', {
        target: bench.reachable.get(target) ?? target,
        id: bench.referenceTo(target, id),
      }),
    )
  const indexOf = ({ target, id, formerId = id }: Effect) =>
    records.map(nameOf).indexOf(`${target}/${formerId}`)
  // A delete may cascade to the run's other records, but must not change their live parents.
  const effects = await bench.lookFor(
    (effect) =>
      effect.before !== undefined &&
      !bench.wasThere(effect) &&
      (!bench.isParent(effect) || indexOf(effect) >= 0 || !bench.isLive(effect.before)),
  )
  for (const effect of effects) {
    const { target, before, after } = effect
    const answer = answers[indexOf(effect)]
    if (before && answer && hasExecuted(answer) && bench.isLive(after))
      await bench.softDeletes.learn(target, before, after, () => isUnlisted(bench, target, before))
  }
  return answers
}

/** Removes the run's records, apart from those to keep. */
export async function removeOwn(bench: Workbench, keep: (record: Effect) => boolean): Promise<void> {
  const isDoomed = (record: Effect) =>
    !keep(record) &&
    !stuckIn(bench).has(nameOf(record)) &&
    (own(bench.subject.skeleton.targets, record.target) !== undefined || bench.reachable.has(record.target))
  let doomed = bench.canDelete ? bench.own().filter(isDoomed) : []
  // A referenced record can be deleted only after its children, so repeat while there is progress.
  for (let count = Infinity; doomed.length > 0 && doomed.length < count; ) {
    count = doomed.length
    const children = doomed.filter((record) => !bench.isParent(record))
    const age = (record: Effect) => [...bench.parents].indexOf(nameOf(record))
    const parents = doomed.filter((record) => bench.isParent(record)).sort((a, b) => age(b) - age(a))
    if (children.length > 0) await remove(bench, children)
    for (const parent of parents) await remove(bench, [parent])
    doomed = bench.own().filter(isDoomed)
  }
  for (const record of doomed) stuckIn(bench).add(nameOf(record))
}

/** Undoes the curated commits, and removes the run's records through the adapter, apart from those to keep. */
export async function sweep(
  bench: Workbench,
  keep: (record: Effect) => boolean = () => false,
): Promise<void> {
  await undoCuratedCalls(bench)
  await removeOwn(bench, keep)
}

async function settle(bench: Workbench): Promise<void> {
  const { subject } = bench
  if (subject.witness) await sleep((subject.hints.settleMs ?? 0) + 2 * subject.lagMs().longest)
  subject.witness?.forget?.()
  // If the adapter went down mid-step, that step's own write may still appear.
  await bench.lookFor(
    (effect) =>
      subject.isDown() && !bench.wasThere(effect) && declaresTarget(subject.skeleton, effect.target),
  )
}

/** Waits for late writes, removes all that the run made, and waits again. */
export async function cleanUp(bench: Workbench): Promise<void> {
  await settle(bench)
  const before = bench.now
  stuckIn(bench).clear()
  await sweep(bench)
  if (bench.now !== before) await settle(bench)
}

/** In what ways the backend still differs from its start. */
export function differences(bench: Workbench): string[] {
  const leaked = new Set(bench.unexplained.map(nameOf))
  const changes = effectsBetween(bench.first, bench.now).filter((effect) => !leaked.has(nameOf(effect)))
  const leftovers = changes.filter((effect) => bench.isOwn(effect) && bench.isLive(effect.after)).map(nameOf)
  const others = changes
    .filter((effect) => !bench.isOwn(effect))
    .map(
      (effect) => `${nameOf(effect)} (${effect.before ? (effect.after ? 'changed' : 'deleted') : 'created'})`,
    )
  return [
    leftovers.length > 0
      ? `The run could not remove all of its records. Leftovers (${leftovers.length}): ${listSome(leftovers, 200)}.`
      : [],
    others.length > 0
      ? `The run's calls also changed records that it cannot restore: ${listSome(others, 200)}.`
      : [],
  ].flat()
}
