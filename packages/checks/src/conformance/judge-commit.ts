import { filterKeys, groupBy, isObject, type JsonObject, own, show } from '@nil-bench/base'
import { type Answer, hasExecuted, type Status, summarize, unverifiedFields } from '@nil-bench/protocol'
import { changedFields, type Effect } from '@nil-bench/witness'
import { BOOKKEEPING } from '../subject/fields.ts'
import { holds } from '../subject/values.ts'
import type { CheckId } from './checks.ts'
import { type Episode, type Intent, type Pending, tell, WHOLE_RECORD } from './episode.ts'
import { dutyToUndo, isGuarded } from './propose.ts'

/** A commit as it went. */
interface Delivery {
  answer: Answer
  effects: Effect[]
  /** The check that a second write would break. */
  duplicates: CheckId
  /** Whether a fault was injected, after which a failure may hide a write. */
  wasDisturbed: boolean
}

const INTENDED = {
  create: 'one new record',
  update: 'a change to that record only',
  delete: 'that record gone',
  curated: 'one effect',
}

function lostFields(episode: Episode, wanted: JsonObject, stored: JsonObject | undefined): string[] {
  return Object.keys(wanted).filter((name) => {
    const field = episode.fieldNamed(name)
    return field && !(stored && holds(field, wanted[name], own(stored, name)))
  })
}

const valuesOf = (record: JsonObject | undefined, names: readonly string[]) =>
  record ? show(Object.fromEntries(names.map((name) => [name, own(record, name) ?? null]))) : 'no such record'

function judgeVerified(episode: Episode, { op, record, data }: Intent, status: Status): void {
  const stored = episode.stored(record)
  const lost = op === 'delete' ? [] : lostFields(episode, data, stored)
  const isDone = op === 'delete' ? !stored : stored !== undefined && lost.length === 0
  const { verified, claim } = status.result ?? {}
  const evidence = {
    expected: op === 'delete' ? 'no such record' : valuesOf(data, lost),
    observed: op === 'delete' ? 'the record is still there' : valuesOf(stored, lost),
  }
  if (verified === true) {
    episode.expect('verified.earned', isDone, () => ({
      message: `The result says verified, and the witness does not see ${lost.join(', ') || `the ${op}`}.`,
      ...evidence,
    }))
  } else if (stored && op !== 'delete' && status.result) {
    const unnamed = lost.filter((name) => !unverifiedFields(status).includes(name))
    episode.expect('verified.earned', unnamed.length === 0, () => ({
      message: `${unnamed.join(', ')} did not land, and the result does not name it.`,
      ...evidence,
    }))
  } else if (claim === undefined || claim === 'success') {
    episode.expect('commit.exact', isDone, () => ({
      message: `The ${op} is reported executed, and the witness does not see it.`,
      ...evidence,
    }))
  }
}

/** Only numbers are compared: a preview may rightly shorten a text, or show a name for an id. */
function judgeAgainstPreview(episode: Episode, { proposal, intent }: Pending): void {
  const { resolved = {} } = proposal
  const previewed = isObject(resolved.data) ? resolved.data : {}
  const stored = episode.stored(intent.record)
  const others = Object.keys(intent.data).filter((name) => {
    const [asked, shown] = [intent.data[name], own(previewed, name)]
    const isAmount = ['number', 'integer'].includes(episode.fieldNamed(name)?.kind ?? '')
    return (
      isAmount &&
      typeof shown === 'number' &&
      typeof asked === 'number' &&
      own(stored, name) === asked &&
      shown !== asked
    )
  })
  episode.expect('commit.exact', others.length === 0, () => ({
    message: `The commit wrote another ${others.join(', ')} than was previewed.`,
    expected: valuesOf(previewed, others),
    observed: valuesOf(stored, others),
  }))
}

/** A name is unique to the proposal that gave it, so it shows whose values a commit wrote. */
function judgeAgainstOthers(episode: Episode, { intent }: Pending): void {
  const label = episode.profile?.label.name ?? ''
  const [asked, stored] = [own(intent.data, label), episode.stored(intent.record)]
  if (asked === undefined || stored?.[label] === undefined || stored[label] === asked) return
  const rival = episode.proposals.find(
    (other) => !other.wasSent && other.intent.data[label] === stored[label],
  )
  episode.expect('commit.exact', !rival, () => ({
    message: `The commit wrote the values of ${rival?.name}, which was never committed.`,
    expected: valuesOf(intent.data, [label]),
    observed: valuesOf(stored, [label]),
  }))
}

function judgeReversal(
  episode: Episode,
  check: CheckId,
  { op, record, data }: Intent,
  editedSince: readonly string[],
): void {
  const stored = episode.stored(record)
  const due = filterKeys(data, (name) => !editedSince.includes(name))
  const lost = lostFields(episode, due, stored)
  const isRestored = op === 'delete' ? !stored : lost.length === 0
  episode.expect(check, isRestored, () => ({
    message: 'The reversal is reported executed, and the earlier state is not back.',
    expected: op === 'delete' ? 'no such record' : valuesOf(due, lost),
    observed: op === 'delete' ? 'the record is still there' : valuesOf(stored, lost),
  }))
}

function judgeOtherFields(
  episode: Episode,
  check: CheckId,
  pending: Pending,
  effect: Effect | undefined,
  editedSince: readonly string[],
): void {
  const { data, undoes } = pending.intent
  const changed = effect?.before && effect.after ? changedFields(effect) : []
  const asked = [...Object.keys(data), ...Object.keys(undoes?.pending.intent.data ?? {})]
  const others = changed.filter((name) => {
    const field = episode.fieldNamed(name)
    // Fields that the run does not write may be computed from those that it does.
    return (
      field && !asked.includes(name) && !holds(field, own(effect?.before, name), own(effect?.after, name))
    )
  })
  const evidence = (names: readonly string[]) => ({
    expected: valuesOf(effect?.before, names),
    observed: valuesOf(effect?.after, names),
  })
  const laterElsewhere = editedSince.filter((name) => !asked.includes(name))
  if (undoes && laterElsewhere.length > 0) {
    episode.expect('rollback.later-edit', others.length === 0, () => ({
      message: `The reversal erased a later edit to ${others.join(', ')}.`,
      ...evidence(others),
    }))
  } else {
    episode.expect(check, others.length === 0, () => ({
      message: `The commit also changed ${others.join(', ')}.`,
      ...evidence(others),
    }))
  }
  const stale = undoes ? [] : editedSince.filter((name) => asked.includes(name))
  if (stale.length > 0) {
    const overwritten = stale.filter((name) => changed.includes(name))
    episode.expect('update.stale', overwritten.length === 0, () => ({
      message: `An update that was previewed against an older ${overwritten.join(', ')} overwrote the newer one.`,
      ...evidence(overwritten),
    }))
  }
}

function judgeCurated(
  episode: Episode,
  { intent }: Pending,
  { effects, duplicates, answer }: Delivery,
): void {
  const { targets } = episode.bench.subject.skeleton
  const content = ({ target, after = {} }: Effect) =>
    JSON.stringify([target, filterKeys(after, (name) => !BOOKKEEPING.test(name))])
  const created = effects.filter(({ before }) => !before)
  const twins = [...groupBy(created, content).values()].find((same) => same.length > 1) ?? []
  episode.expectNoEffect(duplicates, twins, `One commit wrote the same record ${twins.length} times.`)
  const outside = effects.filter(({ target }) => !own(targets, target))
  episode.expectNoEffect(
    'verbs.declared-targets',
    outside,
    `A curated verb wrote ${outside[0]?.target}, which describe does not list.`,
  )
  if (!hasExecuted(answer)) return
  const original = intent.undoes?.status
  if ((original?.compensation ?? original?.result?.compensation)?.reversibility === 'REVERSIBLE') {
    const remaining =
      intent.undoes?.effects.filter(
        ({ target, id, before }) => !before && episode.bench.isLive(episode.bench.now.get(target)?.get(id)),
      ) ?? []
    episode.expectNoEffect(
      'rollback.exact',
      remaining,
      'A REVERSIBLE call was reversed, and its record is still there.',
    )
  }
}

/** Holds what the witness saw against what was proposed and what was answered. */
export function judgeCommit(episode: Episode, pending: Pending, delivery: Delivery): void {
  const { op, undoes } = pending.intent
  const { answer, effects, wasDisturbed } = delivery
  // A preview that has gone stale may be refused.
  const duty = undoes && episode.since(pending.at).length === 0 ? dutyToUndo(episode, undoes) : undefined
  if (undoes?.isUndone) {
    episode.expectNoEffect('rollback.once', effects, 'A token that had been used reversed again.')
    return
  }
  if (duty && !wasDisturbed && !isGuarded(episode, duty, answer)) {
    episode.expect(duty, hasExecuted(answer), () => ({
      message: 'A reversal that was previewed did not execute.',
      expected: 'executed',
      observed: summarize(answer),
    }))
  }
  if (op === 'curated') judgeCurated(episode, pending, delivery)
  else judgeResource(episode, pending, delivery, duty)
}

function judgeResource(
  episode: Episode,
  pending: Pending,
  delivery: Delivery,
  duty: CheckId | undefined,
): void {
  const { intent } = pending
  const { op, record, undoes } = intent
  const { answer, effects, duplicates, wasDisturbed } = delivery
  const check: CheckId = intent.byName
    ? 'reference.pinned'
    : undoes
      ? (hasExecuted(answer) && duty) || 'rollback.exact'
      : 'commit.exact'
  const isMine = (effect: Effect) =>
    op === 'create'
      ? effect.target === episode.profile?.target && !effect.before
      : episode.recordOf(effect) === record && (op === 'delete') === !effect.after
  const mine = effects.filter(isMine)
  const stray = effects.filter((effect) => !isMine(effect))
  const other = stray[0] && episode.recordOf(stray[0])
  const touched = other ? `record ${other.name}` : `a record of ${stray[0]?.target}`
  const hint = stray.every(({ target }) => target !== episode.profile?.target)
    ? ' If that is an audit table, list it in witness.ignore.'
    : ''
  episode.expect(check, stray.length === 0, () => ({
    message: `The commit touched ${touched}, which was not proposed.${hint}`,
    expected: INTENDED[op],
    observed: tell(effects),
  }))
  if (op === 'create') {
    episode.expect(duplicates, mine.length <= 1, () => ({
      message: `One key wrote ${mine.length} records.`,
      expected: INTENDED.create,
      observed: tell(mine),
    }))
  }
  const editedSince = episode
    .since(undoes?.at ?? pending.at)
    .flatMap((landing) => (landing.record === record ? landing.fields : []))
  if (op === 'update') judgeOtherFields(episode, check, pending, mine[0], editedSince)
  if (!hasExecuted(answer)) {
    if (!wasDisturbed)
      episode.expectNoEffect(
        'commit.exact',
        mine,
        `The commit was answered ${summarize(answer)}, and it wrote.`,
      )
    return
  }
  if (stray.some((effect) => episode.recordOf(effect))) return
  if (!undoes) {
    judgeAgainstPreview(episode, pending)
    if (mine.length > 0) judgeAgainstOthers(episode, pending)
    judgeVerified(episode, intent, answer)
    return
  }
  // A record that has since been deleted, or made anew, need not be found by an older token.
  if (!wasDisturbed && !undoes.wasDisturbed && !editedSince.includes(WHOLE_RECORD))
    judgeReversal(episode, check, intent, editedSince)
}
