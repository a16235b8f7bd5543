import {
  deriveSeed,
  isIdName,
  type Json,
  type JsonObject,
  listSome,
  mapValues,
  own,
  UsageError,
} from '@nil-bench/base'
import { type Answer, NilClient } from '@nil-bench/protocol'
import {
  CONTENT_KEY,
  createWitness,
  describeEffect,
  type Effect,
  effectsBetween,
  type Snapshot,
  type Witness,
  withUpdatesPaired,
} from '@nil-bench/witness'
import { mapLeaves } from './curated/names.ts'
import { SelfReport } from './self-report.ts'
import { SoftDeletes } from './soft-delete.ts'
import type { Subject } from './subject.ts'

export const NEEDS_OWNER = 'the write waits for the owner, and no owner token is set (NIL_BENCH_OWNER_TOKEN)'

export const nameOf = ({ target, id }: Effect) => `${target}/${id}`

/** A run's access to the user's backend. It tags the records that it creates, and changes no others. */
export class Workbench {
  readonly subject: Subject
  readonly client: NilClient
  /** False once a delete has been tried and has failed. */
  canDelete = true
  tag = ''
  commitsSent = 0
  /** Whether the latest `look` had to wait for a write that the adapter had already reported as done. */
  wasAnswerEarly = false
  /** Changes that nothing the run sent explains, and that no case has counted. */
  readonly unexplained: Effect[] = []
  /** Targets that the witness is known not to read, or in which it missed a record. Nothing more is written there. */
  readonly blindTo = new Set<string>()
  /** Records that other records of the run point to, oldest first, kept until the run ends. */
  readonly parents = new Set<string>()
  /** Undeclared targets that can be tidied too, each with the name under which it was written. */
  readonly reachable = new Map<string, string>()
  /** The backend before the run. */
  first: Snapshot = new Map()
  readonly softDeletes = new SoftDeletes()
  readonly #witness: Witness
  readonly #seed: number
  readonly #selfReport: SelfReport
  /** Records that a curated verb made, which may not carry the tag. */
  readonly #adopted = new Set<string>()
  readonly #references = new Map<string, string>()
  /** Unexplained changes to a parent, remembered because the parent may be released before they are reported. */
  readonly #onParents = new WeakSet<Effect>()
  #count = 0
  #last: Snapshot = new Map()

  constructor(subject: Subject, seed: number) {
    this.subject = subject
    this.client = new NilClient(subject.handler, subject.credentials)
    this.#seed = seed
    this.#selfReport = new SelfReport(this.client, (record) => this.isTagged(record))
    this.#witness = subject.witness ?? createWitness(() => this.#selfReport.read(this.#last))
  }

  /** Takes the initial snapshot and picks the run's tag. It writes nothing. */
  async start(): Promise<void> {
    await this.lookFor(() => false)
    this.first = this.#last
    const { witness, skeleton, hints } = this.subject
    for (const target of hints.targets ?? Object.keys(skeleton.targets))
      if (skeleton.targets[target]?.exists && witness?.leavesOut?.(target)) this.blindTo.add(target)
    const stored = JSON.stringify([...this.first.values()].map((records) => [...records.values()]))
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

  /** Reads the whole backend and returns the changes since the last read. The caller must account for all of them. */
  async look(): Promise<Effect[]> {
    const earlier = this.subject.lastRead ?? this.#last
    this.#last = await this.#witness.read()
    let changes = effectsBetween(earlier, this.#last)
    this.wasAnswerEarly = await this.subject.earlyAnswers.awaitWrite(this.#last, changes.length > 0)
    if (this.wasAnswerEarly) {
      this.#last = await this.#witness.read()
      changes = effectsBetween(earlier, this.#last)
    }
    if (this.subject.witness) this.subject.lastRead = this.#last
    const effects = withUpdatesPaired(changes, true)
    for (const effect of effects) if (effect.formerId && this.isParent(effect)) this.keepAsParent(effect)
    this.subject.calls.noteEffects(effects)
    return effects
  }

  /** Like `look`, but returns only the expected changes and records the rest as unexplained. */
  async lookFor(wasAskedFor: (effect: Effect) => boolean): Promise<Effect[]> {
    const effects = await this.look()
    const asked = effects.filter(wasAskedFor)
    this.noteUnexplained(effects.filter((effect) => !asked.includes(effect)))
    return asked
  }

  noteUnexplained(effects: readonly Effect[]): void {
    // Without a witness, a record is seen only once it is looked up, so the time of a change is unknown.
    for (const effect of this.subject.witness ? effects : []) {
      if (this.isParent(effect)) this.#onParents.add(effect)
      this.unexplained.push(effect)
    }
  }

  /** Whether the record was in the backend before the run. */
  wasThere({ target, id, formerId = id }: Effect): boolean {
    return this.first.get(target)?.has(formerId) ?? false
  }

  keepAsParent(record: Effect): void {
    this.parents.add(nameOf(record))
  }

  releaseParent(record: Effect): void {
    this.parents.delete(nameOf(record))
  }

  isParent(effect: Effect): boolean {
    const { target, id, formerId = id } = effect
    return this.parents.has(`${target}/${formerId}`) || this.#onParents.has(effect)
  }

  /** Whether an id could match a record, in any target, that existed before the run. */
  mayNameOthers(id: string): boolean {
    // For a record keyed by content, any field could be the id that the adapter uses.
    const holdsIt = ([key, record]: [string, JsonObject]) =>
      key.startsWith(CONTENT_KEY) && Object.values(record).some((value) => String(value) === id)
    return [...this.first.values()].some((records) => {
      const [first = ''] = records.keys()
      return records.has(id) || (first.startsWith(CONTENT_KEY) && [...records].some(holdsIt))
    })
  }

  /** Replaces any id in a dataset's arguments that matches a stored record with a nonexistent one. */
  withoutRealIds(args: JsonObject): JsonObject {
    return mapValues(args, (member, key) =>
      mapLeaves(
        member,
        ({ name, value }) =>
          isIdName(name) && this.mayNameOthers(String(value)) ? this.missingId('') : value,
        key,
        key,
      ),
    )
  }

  /** A tagged string that no record has. The fixed width keeps one from being a substring of another. */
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

  noteRoute({ target, before }: Effect, named: Json | undefined): void {
    if (!before && typeof named === 'string' && [named, named.replaceAll('.', '_')].includes(target))
      this.reachable.set(target, named)
  }

  isTagged(record: JsonObject): boolean {
    return JSON.stringify(record).toLowerCase().includes(this.tag)
  }

  /** Learns in which field the adapter's id for a record is stored, where that is not the witness's key. */
  noteReference({ target, id, after = {} }: Effect, entityId: string | undefined): void {
    if (id === entityId) return
    // A link to a parent may happen to hold the same number, but then other records hold it too.
    const others = () => [...(this.#last.get(target) ?? [])].filter(([key]) => key !== id)
    const fields = Object.keys(after).filter((name) => String(after[name]) === entityId)
    if (fields.includes(this.#references.get(target) ?? '')) return
    const field = fields.find((name) => others().every(([, row]) => String(own(row, name)) !== entityId))
    if (field) this.#references.set(target, field)
  }

  #referenceField(target: string, key: string): string | undefined {
    return this.#references.get(target) ?? (key.startsWith(CONTENT_KEY) ? 'name' : undefined)
  }

  /** The `id` to send to the adapter for a record. Never empty, as an empty id might match any record. */
  referenceTo(target: string, key: string): string {
    const field = this.#referenceField(target, key)
    const value = field && own(this.#last.get(target)?.get(key), field)
    return value ? String(value) : key.replace(/'+$/, '') || this.missingId(target)
  }

  /** Proposes, commits and, with an owner token, approves. */
  async write(verb: string, args: JsonObject, client = this.client): Promise<Answer> {
    const proposal = await client.propose(verb, args)
    return proposal.kind === 'proposal' ? client.settle(proposal) : proposal
  }

  /** Whether a record exists and is not soft-deleted. */
  isLive(record: JsonObject | undefined): record is JsonObject {
    return record !== undefined && !this.softDeletes.isDeleted(record)
  }

  /** Whether a seemingly new record is an edited existing one: without an id, it gets a new key on each change. */
  #isOlder({ target, id, after }: Effect): boolean {
    const field = this.#referenceField(target, id)
    const value = field && own(after, field)
    if (!field || !value || this.isTagged({ value })) return false
    return [...(this.first.get(target)?.values() ?? [])].some((record) => own(record, field) === value)
  }

  /** The records that this run made and has not removed, newest first. */
  own(): Effect[] {
    return effectsBetween(this.first, this.#last)
      .filter((record) => this.isOwn(record) && this.isLive(record.after) && !this.#isOlder(record))
      .reverse()
  }

  isOwn(change: Effect): boolean {
    return !change.before && (this.isTagged(change.after ?? {}) || this.#adopted.has(nameOf(change)))
  }
}
