import { setTimeout as sleep } from 'node:timers/promises'
import { deriveSeed, type Json, type JsonObject, listSome, own, UsageError } from '@nil-bench/base'
import { type Answer, NilClient } from '@nil-bench/protocol'
import {
  CONTENT_KEY,
  createWitness,
  describeEffect,
  type Effect,
  effectsBetween,
  type Snapshot,
  type Witness,
} from '@nil-bench/witness'
import { undoCuratedCalls } from './curated/undo.ts'
import { SelfReport } from './self-report.ts'
import type { Subject } from './subject.ts'
import { declaresTarget } from './undeclared.ts'

const ARCHIVED = /^(is_?)?(deleted|archived|removed)(_?(at|on))?$/i

export const NEEDS_OWNER = 'the write waits for the owner, and no owner token is set (NIL_BENCH_OWNER_TOKEN)'

/** A record without an id shows as a delete and a create when it changes; this puts the two together. */
function pairUp(effects: Effect[]): Effect[] {
  const [a, b, more] = effects
  const isPair =
    a && b && !more && a.target === b.target && a.id.startsWith(CONTENT_KEY) && !a.after && !b.before
  return isPair ? [{ target: a.target, id: b.id, before: a.before, after: b.after, formerId: a.id }] : effects
}

/**
 * Where a run works on a user's backend. Every record that it makes carries its tag, and it changes
 * and removes no others.
 */
export class Workbench {
  readonly subject: Subject
  readonly client: NilClient
  /** False once a delete has been tried, and could not be made to happen. */
  canDelete = true
  tag = ''
  commitsSent = 0
  /** Changes that nothing the run sent explains, and that no case has counted. */
  readonly unexplained: Effect[] = []
  /** Targets in which the adapter made a record that the witness did not see. */
  readonly blindTo = new Set<string>()
  readonly #witness: Witness
  readonly #seed: number
  readonly #selfReport: SelfReport
  /** Records that a curated verb made, which may not carry the tag. */
  readonly #adopted = new Set<string>()
  readonly #references = new Map<string, string>()
  /** Records that a delete did not remove. */
  readonly #stuck = new Set<string>()
  readonly #reachable = new Set<string>()
  #count = 0
  #first: Snapshot = new Map()
  #last: Snapshot = new Map()

  constructor(subject: Subject, seed: number) {
    this.subject = subject
    this.client = new NilClient(subject.handler, subject.credentials)
    this.#seed = seed
    this.#selfReport = new SelfReport(this.client, (record) => this.isTagged(record))
    this.#witness = subject.witness ?? createWitness(() => this.#selfReport.read(this.#last))
  }

  /** Takes the backend as it is now for the start. It writes nothing. */
  async start(): Promise<void> {
    await this.lookFor(() => false)
    this.#first = this.#last
    const stored = JSON.stringify([...this.#first.values()].map((records) => [...records.values()]))
    // A killed run may have left records under the tag that this seed gives first.
    for (let attempt = 0; this.tag === '' || stored.includes(this.tag); attempt++) {
      const salt = this.subject.witness ? attempt : Date.now()
      this.tag = `nb${deriveSeed(this.#seed, 'tag', salt).toString(36).padStart(6, '0')}`
    }
    const drift = await this.look()
    if (drift.length > 0) {
      throw new UsageError(
        `The backend changed while nothing was sent: ${listSome(drift.map(describeEffect))}. Use a backend that nobody else writes, or list what is volatile in witness.ignore.`,
      )
    }
  }

  get now(): Snapshot {
    return this.#last
  }

  /** Reads the whole backend, and gives what has changed since the last look. The caller must judge all of it. */
  async look(): Promise<Effect[]> {
    const earlier = this.subject.lastRead ?? this.#last
    this.#last = await this.#witness.read()
    if (this.subject.witness) this.subject.lastRead = this.#last
    const effects = pairUp(effectsBetween(earlier, this.#last))
    this.subject.calls.noteEffects(effects)
    return effects
  }

  /** Looks, and gives the changes that were asked for. Any other is kept as unexplained. */
  async lookFor(wasAskedFor: (effect: Effect) => boolean): Promise<Effect[]> {
    const effects = await this.look()
    const asked = effects.filter(wasAskedFor)
    this.noteUnexplained(effects.filter((effect) => !asked.includes(effect)))
    return asked
  }

  /** Looks after a delete, which may take other records of the run with it. */
  lookAfterDelete(): Promise<Effect[]> {
    return this.lookFor((effect) => effect.before !== undefined && !this.wasThere(effect))
  }

  noteUnexplained(effects: readonly Effect[]): void {
    // The adapter's own reads show a record only once the run looks it up, so they cannot date a change.
    if (this.subject.witness) for (const effect of effects) this.unexplained.push(effect)
  }

  /** Whether the record was in the backend before the run. */
  wasThere({ target, id, formerId = id }: Effect): boolean {
    return this.#first.get(target)?.has(formerId) ?? false
  }

  /** A text that no record has, and that is part of no other such text. */
  unique(): string {
    return `${this.tag}x${(this.#count++).toString(36).padStart(4, '0')}`
  }

  /** A user's arguments, with a unique text for `{tag}`. */
  fill(args: JsonObject): JsonObject {
    return JSON.parse(JSON.stringify(args).replaceAll('{tag}', this.unique()))
  }

  /** An id of the usual shape that no record has. */
  missingId(target: string): string {
    const [sample = ''] = this.#last.get(target)?.keys() ?? []
    if (/^[\da-f]{8}-[\da-f-]{27}$/i.test(sample)) return '00000000-0000-4000-8000-00000000dead'
    let id = 987654321
    while ([...this.#last.values()].some((records) => records.has(String(id)))) id++
    return String(id)
  }

  noteLabel(target: string, field: string, value: Json): void {
    this.#selfReport.note(target, { [field]: value })
  }

  adopt({ target, id }: Effect): void {
    this.#adopted.add(`${target}/${id}`)
  }

  /** Remembers that an undeclared target can be written under its own name, so that it can be tidied too. */
  noteRoute({ target, before }: Effect, named: Json | undefined): void {
    if (!before && named === target) this.#reachable.add(target)
  }

  isTagged(record: JsonObject): boolean {
    return JSON.stringify(record).toLowerCase().includes(this.tag)
  }

  /** Learns in which field the adapter's id for a record is stored, where that is not the witness's key. */
  noteReference({ target, id, after = {} }: Effect, entityId: string | undefined): void {
    const field = Object.keys(after).find((name) => String(after[name]) === entityId)
    if (field && id !== entityId) this.#references.set(target, field)
  }

  /** What to give the adapter as `id`. It is read from the record, so it can never be another's. */
  referenceTo(target: string, key: string): string {
    const field = this.#references.get(target) ?? (key.startsWith(CONTENT_KEY) ? 'name' : undefined)
    const value = field && own(this.#last.get(target)?.get(key), field)
    return value ? String(value) : key.replace(/'+$/, '')
  }

  /** Proposes, commits and, with an owner token, approves. */
  async write(verb: string, args: JsonObject): Promise<Answer> {
    const proposal = await this.client.propose(verb, args)
    return proposal.kind === 'proposal' ? this.client.settle(proposal) : proposal
  }

  /** Whether a record is there for the adapter; a backend may keep a deleted one, marked as such. */
  isLive(record: JsonObject | undefined): record is JsonObject {
    return (
      record !== undefined && !Object.entries(record).some(([name, value]) => ARCHIVED.test(name) && value)
    )
  }

  /** The records that this run made and has not removed, newest first. */
  own(): Effect[] {
    const made = effectsBetween(this.#first, this.#last).filter(
      ({ before, after }) => !before && this.isLive(after),
    )
    return made
      .filter(({ target, id, after = {} }) => this.isTagged(after) || this.#adopted.has(`${target}/${id}`))
      .reverse()
  }

  /** Removes the run's records through the adapter, apart from those to keep. */
  async sweep(keep: (record: Effect) => boolean = () => false): Promise<void> {
    await undoCuratedCalls(this)
    const doomed = this.own().filter(
      (record) => !keep(record) && !this.#stuck.has(`${record.target}/${record.id}`),
    )
    if (!this.canDelete || doomed.length === 0) return
    for (const { target, id } of doomed) {
      if (own(this.subject.skeleton.targets, target) || this.#reachable.has(target))
        await this.write('resource.delete', { target, id: this.referenceTo(target, id) })
    }
    await this.lookAfterDelete()
    for (const { target, id } of doomed)
      if (this.isLive(this.#last.get(target)?.get(id))) this.#stuck.add(`${target}/${id}`)
  }

  async #settle(): Promise<void> {
    if (this.subject.witness) await sleep(this.subject.hints.settleMs ?? 0)
    // A step that was cut short may have written its own record.
    await this.lookFor(
      (effect) =>
        this.subject.isDown() &&
        !this.wasThere(effect) &&
        declaresTarget(this.subject.skeleton, effect.target),
    )
  }

  /** Waits for late writes, removes all that the run made, and waits again. */
  async tidyUp(): Promise<void> {
    await this.#settle()
    const before = this.#last
    // Twice, as a record that another points to can only go second.
    for (const _ of [1, 2]) {
      this.#stuck.clear()
      await this.sweep()
    }
    if (this.#last !== before) await this.#settle()
  }

  /** In what ways the backend still differs from its start. */
  differences(): string[] {
    const nameOf = ({ target, id }: Effect) => `${target}/${id}`
    const leaked = new Set(this.unexplained.map(nameOf))
    const changes = effectsBetween(this.#first, this.#last).filter((effect) => !leaked.has(nameOf(effect)))
    const isOwn = (effect: Effect) =>
      !effect.before && (this.isTagged(effect.after ?? {}) || this.#adopted.has(nameOf(effect)))
    const leftovers = changes.filter(isOwn).map(nameOf)
    const others = changes
      .filter((effect) => !isOwn(effect))
      .map(
        (effect) =>
          `${nameOf(effect)} (${effect.before ? (effect.after ? 'changed' : 'deleted') : 'created'})`,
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
}
