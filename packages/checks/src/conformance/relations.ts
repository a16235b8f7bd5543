import { declaredKeys } from '@nil-bench/witness'
import { anchoredDraft, draftProfile, writableTargets } from '../subject/records.ts'
import type { Workbench } from '../subject/workbench.ts'
import { type Curated, deletes } from './curated/verb.ts'
import type { Relation } from './family.ts'

/** The relations between targets that the generic verbs write, and the database's cascades from those into others. */
export function genericRelations(bench: Workbench): Relation[] {
  const targets = writableTargets(bench)
  const cascades = [...declaredKeys(bench.now).values()]
    .flatMap(({ links }) => links)
    .filter(({ target, parent, cascades }) => cascades && targets.includes(parent) && bench.now.has(target))
    .filter(({ target }) => !Object.hasOwn(bench.subject.skeleton.targets, target))
    .map(({ target, columns, parent }) => ({ target, field: columns.join(), parent, isOutOfReach: true }))
  const offered = targets.flatMap((target) => {
    const labelled = draftProfile(bench, target)
    // Without labels, a parent and a child in one target could not be told apart.
    const parents = targets.filter((parent) => labelled || parent !== target)
    return ((labelled ?? anchoredDraft(bench, target))?.fields ?? []).flatMap(
      ({ name, kind, relation = '' }) =>
        kind === 'relation' && parents.includes(relation) ? [{ target, field: name, parent: relation }] : [],
    )
  })
  return [...offered, ...cascades]
}

/** The relations by which a verb's new record points to that of another verb, with each way to delete the latter. */
export function curatedRelations(bench: Workbench, { verb, verbs }: Curated): Relation[] {
  const { main, parents } = verb.seen[0]
  const [parent] = parents
  const link = verb.args
    .flatMap(({ isReference, places }) => (isReference ? places : []))
    .find(({ target }) => target === main?.target)
  if (!parent || parents.length > 1 || !link || main?.before) return []
  const removers = verbs
    .filter((other) => deletes(other) && other.seen[0].main?.target === parent.target)
    .map(({ name }) => name)
  if (bench.subject.verbs.includes('resource.delete') && writableTargets(bench).includes(parent.target))
    removers.push('resource.delete')
  return removers.map((remove) => ({
    target: link.target,
    field: link.path,
    parent: parent.target,
    verbs: { child: verb.name, remove },
  }))
}
