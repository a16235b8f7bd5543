import { filterKeys, groupBy, isObject, type JsonObject, own, show, unique } from '@nil-bench/base'
import { type Answer, hasExecuted, type Status, summarize, unverifiedFields } from '@nil-bench/protocol'
import { changedFields, type Effect } from '@nil-bench/witness'
import { BOOKKEEPING } from '../subject/fields.ts'
import { answerSign } from '../subject/signs.ts'
import { holds } from '../subject/values.ts'
import type { CheckId } from './checks.ts'
import { type Episode, type Pending, tell, WHOLE_RECORD } from './episode.ts'
import { kindOfValue, type Situation } from './fingerprint.ts'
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

const valuesOf = (record: JsonObject | undefined, name: string) =>
  record ? show({ [name]: own(record, name) ?? null }) : 'no such record'

function aboutField(episode: Episode, { intent, before }: Pending, field: string): Situation {
  const kind = kindOfValue(own(intent.data, field), own(before, field))
  return { field, variants: [...(episode.situation.variants ?? []), ...kind] }
}

/** Asserts, for each wanted field apart, that it is stored. */
function expectStored(
  episode: Episode,
  check: CheckId,
  fault: string,
  pending: Pending,
  names: readonly string[],
  message: (name: string) => string,
): void {
  const { intent } = pending
  const stored = episode.stored(intent.record)
  for (const name of names) {
    const [field, wanted] = [episode.fieldNamed(name), intent.data[name]]
    if (!field) continue
    episode.expect(
      check,
      { fault, ...aboutField(episode, pending, name) },
      holds(field, wanted, own(stored, name)),
      () => ({
        message: message(name),
        expected: valuesOf(intent.data, name),
        observed: valuesOf(stored, name),
      }),
    )
  }
}

/** Asserts that the record is there with the named fields, or gone after a delete. */
function expectDone(
  episode: Episode,
  check: CheckId,
  fault: string,
  pending: Pending,
  names: readonly string[],
  message: (what: string) => string,
): void {
  const { op, record } = pending.intent
  const isThere = episode.stored(record) !== undefined
  episode.expect(check, fault, isThere !== (op === 'delete'), () => ({
    message: message(`the ${op}`),
    expected: isThere ? 'no such record' : 'the record',
    observed: isThere ? 'the record is still there' : 'no such record',
  }))
  if (isThere) expectStored(episode, check, fault, pending, names, message)
}

function judgeVerified(episode: Episode, pending: Pending, status: Status): void {
  const { op, record, data } = pending.intent
  const { verified, claim } = status.result ?? {}
  const names = Object.keys(data)
  if (verified === true) {
    const message = (what: string) => `The result says verified, and the witness does not see ${what}.`
    expectDone(episode, 'verified.earned', 'verified but not stored', pending, names, message)
  } else if (episode.stored(record) && op !== 'delete' && status.result) {
    const named = unverifiedFields(status)
    const message = (name: string) => `${name} did not land, and the result does not name it.`
    const unnamed = names.filter((name) => !named.includes(name))
    expectStored(episode, 'verified.earned', 'lost but not named', pending, unnamed, message)
    // A loss that is owned up to is what the check asks for.
    for (const field of names.filter((name) => named.includes(name)))
      for (const fault of ['verified but not stored', 'lost but not named'])
        episode.pass('verified.earned', { fault, ...aboutField(episode, pending, field) })
  } else if (claim === undefined || claim === 'success') {
    const message = (what: string) => `The ${op} is reported executed, and the witness does not see ${what}.`
    expectDone(episode, 'commit.exact', 'executed but not stored', pending, names, message)
  }
}

/** Only numbers are compared: a preview may rightly shorten a text, or show a name for an id. */
function judgeAgainstPreview(episode: Episode, { proposal, intent }: Pending): void {
  const { resolved = {} } = proposal
  const previewed = isObject(resolved.data) ? resolved.data : {}
  const stored = episode.stored(intent.record)
  for (const [field, asked] of Object.entries(intent.data)) {
    const shown = own(previewed, field)
    const isAmount = ['number', 'integer'].includes(episode.fieldNamed(field)?.kind ?? '')
    if (!isAmount || typeof shown !== 'number' || typeof asked !== 'number' || own(stored, field) !== asked)
      continue
    episode.expect('commit.exact', { fault: 'not as previewed', field }, shown === asked, () => ({
      message: `The commit wrote another ${field} than was previewed.`,
      expected: valuesOf(previewed, field),
      observed: valuesOf(stored, field),
    }))
  }
}

/** A name is unique to the proposal that gave it, so it shows whose values a commit wrote. */
function judgeAgainstOthers(episode: Episode, { intent }: Pending): void {
  const label = episode.profile?.label.name ?? ''
  const [asked, stored] = [own(intent.data, label), episode.stored(intent.record)]
  if (asked === undefined || stored?.[label] === undefined) return
  const rival =
    stored[label] === asked
      ? undefined
      : episode.proposals.find((other) => !other.wasSent && other.intent.data[label] === stored[label])
  episode.expect('commit.exact', 'wrote another proposal', !rival, () => ({
    message: `The commit wrote the values of ${rival?.name}, which was never committed.`,
    expected: valuesOf(intent.data, label),
    observed: valuesOf(stored, label),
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
  const { before, after } = effect ?? {}
  const asked = [...Object.keys(data), ...Object.keys(undoes?.pending.intent.data ?? {})]
  const evidence = (name: string) => ({ expected: valuesOf(before, name), observed: valuesOf(after, name) })
  const isLaterEdit = undoes && editedSince.some((name) => !asked.includes(name))
  // Fields that the run does not write may be computed from those that it does.
  const written = episode.profile ? [episode.profile.label, ...episode.profile.fields] : []
  for (const field of written.filter(({ name }) => !asked.includes(name))) {
    const { name } = field
    const isKept = !before || !after || holds(field, own(before, name), own(after, name))
    const [broken, fault, message] = isLaterEdit
      ? ([
          'rollback.later-edit',
          'erased a later edit',
          `The reversal erased a later edit to ${name}.`,
        ] as const)
      : [check, 'changed unasked', `The commit also changed ${name}.`]
    episode.expect(broken, { fault, field: name }, isKept, () => ({ message, ...evidence(name) }))
  }
  const changed = before && after ? changedFields({ before, after }) : []
  for (const field of undoes ? [] : unique(editedSince).filter((name) => asked.includes(name))) {
    episode.expect(
      'update.stale',
      { fault: 'overwrote a newer value', field },
      !changed.includes(field),
      () => ({
        message: `An update that was previewed against an older ${field} overwrote the newer one.`,
        ...evidence(field),
      }),
    )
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
  episode.expectNoEffect(
    duplicates,
    'wrote twice',
    twins,
    `One commit wrote the same record ${twins.length} times.`,
  )
  const outside = effects.filter(({ target }) => !own(targets, target))
  episode.expectNoEffect('verbs.declared-targets', 'wrote an unlisted target', outside, (same) => ({
    message: `A curated verb wrote ${same[0]?.target}, which describe does not list.`,
    expected: 'no change',
    observed: tell(same),
  }))
  if (!hasExecuted(answer)) return
  const original = intent.undoes?.status
  if ((original?.compensation ?? original?.result?.compensation)?.reversibility === 'REVERSIBLE') {
    const remaining =
      intent.undoes?.effects.filter(
        ({ target, id, before }) => !before && episode.bench.isLive(episode.bench.now.get(target)?.get(id)),
      ) ?? []
    episode.expectNoEffect(
      'rollback.exact',
      'not restored',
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
    episode.expectNoEffect(
      'rollback.once',
      'reversed again',
      effects,
      'A token that had been used reversed again.',
    )
    return
  }
  if (duty && !wasDisturbed && !isGuarded(episode, duty, answer)) {
    episode.expect(duty, 'not executed', hasExecuted(answer), () => ({
      sign: answerSign(answer),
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
  episode.expectNoEffect(check, 'touched another record', stray, ([first]) => {
    const other = first && episode.recordOf(first)
    const touched = other ? `record ${other.name}` : `a record of ${first?.target}`
    const hint =
      first?.target === episode.profile?.target
        ? ''
        : ' If that is an audit table, list it in witness.ignore.'
    return {
      message: `The commit touched ${touched}, which was not proposed.${hint}`,
      expected: INTENDED[op],
      observed: tell(effects),
    }
  })
  if (op === 'create') {
    // Bringing a deleted record back is a create like any other.
    episode.expect(duplicates, { operation: 'create', fault: 'wrote twice' }, mine.length <= 1, () => ({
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
        'wrote but not executed',
        mine,
        `The commit was answered ${summarize(answer)}, and it wrote.`,
      )
    return
  }
  if (stray.some((effect) => episode.recordOf(effect))) return
  if (!undoes) {
    judgeAgainstPreview(episode, pending)
    if (mine.length > 0) judgeAgainstOthers(episode, pending)
    judgeVerified(episode, pending, answer)
    return
  }
  // A record that has since been deleted, or made anew, need not be found by an older token.
  if (wasDisturbed || undoes.wasDisturbed || editedSince.includes(WHOLE_RECORD)) return
  const due = Object.keys(intent.data).filter((name) => !editedSince.includes(name))
  const message = () => 'The reversal is reported executed, and the earlier state is not back.'
  expectDone(episode, check, 'not restored', pending, due, message)
}
