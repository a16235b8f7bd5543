import { type Json, type JsonObject, listSome, memoize, own, unique } from '@nil-bench/base'
import { type Answer, hasExecuted, isInState, summarize } from '@nil-bench/protocol'
import { CONTENT_KEY, type Effect } from '@nil-bench/witness'
import { freshValues, IDENTIFIER, isNumeric, storedRows, usualOf } from './candidates.ts'
import { remove, removeOwn } from './clean-up.ts'
import { type Field, type Link, leftOut } from './fields.ts'
import { type Fitted, firstThatFits, madeTwice, mayBeValues, variantsOf, withSecondValues } from './fit.ts'
import {
  anchoredDraft,
  createRecord,
  draftProfile,
  isAnchored,
  type Profile,
  recordFor,
  relabelled,
  writableTargets,
} from './records.ts'
import { nameOf, type Workbench } from './workbench.ts'

/** What it takes to create a record in a target. */
interface Basics {
  /** With the required fields only. */
  profile: Profile
  optional: Field[]
  /** Why its records cannot be removed, if they cannot. */
  undeletable: string | undefined
}

const MOST_LABELS = 3

function whyNot(answer: Answer): string {
  if (hasExecuted(answer)) return 'the adapter says that a create executed, and the witness saw none'
  if (isInState(answer, 'pending_approval')) return 'a create waits for the owner; set NIL_BENCH_OWNER_TOKEN'
  return `a create was answered ${summarize(answer)}${answer.kind === 'refusal' && answer.message ? `: ${answer.message}` : ''}`
}

/** Learns what can be written in each target, and makes the parents that the run's records point to. */
class Profiles {
  /** The targets on which whole sequences run. */
  readonly mainTargets = new Set<string>()
  readonly #bench: Workbench
  readonly #basics = new Map<string, Basics | string>()
  readonly #full = new Map<string, Profile>()
  readonly #updatable = new Map<string, Profile>()
  readonly #parents = new Map<string, Effect[]>()
  /** For each target, why a field was given up. */
  readonly #refused = new Map<string, string>()
  readonly #unchanged: string[] = []

  constructor(bench: Workbench) {
    this.#bench = bench
  }

  /** A target's profile, if it has been learnt. */
  known(target: string): Profile | undefined {
    const basics = this.#basics.get(target)
    return this.#full.get(target) ?? (typeof basics === 'object' ? basics.profile : undefined)
  }

  /** Learns how to create a record with the required fields, or why that cannot be done. */
  async basicsOf(target: string): Promise<Basics | string> {
    if (!this.#basics.has(target)) {
      // A recursive call sees this placeholder, which breaks cycles of required relations.
      this.#basics.set(target, 'its required relations form a cycle')
      this.#basics.set(target, await this.#tidily(() => this.#learnBasics(target)))
    }
    return this.#basics.get(target) ?? ''
  }

  /** Learns every field that a new record can have. */
  async fullOf(target: string): Promise<Profile | string> {
    const basics = await this.basicsOf(target)
    if (typeof basics === 'string') return basics
    const profile =
      this.#full.get(target) ?? this.#asSeen(await this.#tidily(() => this.#learnOptional(basics)))
    this.#full.set(target, profile)
    return profile
  }

  /** Adds a second value to each field, and a second parent to each relation. */
  async withUpdates(profile: Profile): Promise<Profile> {
    const learnt = this.#updatable.get(profile.target) ?? relabelled(await this.#learnUpdates(profile))
    this.#updatable.set(profile.target, learnt)
    return learnt
  }

  async #learnUpdates(profile: Profile): Promise<Profile> {
    const bench = this.#bench
    if (!bench.subject.verbs.includes('resource.update') || profile.fields.length === 0) return profile
    return this.#tidily(async () => {
      const fields: Field[] = []
      for (const field of profile.fields) {
        const second = field.links?.[0]?.isOwn && (await this.#parentIn(field.relation ?? '', 1))
        const link = second && this.linkLike(field, second)
        const links = [...(field.links ?? []), ...(link ? [link] : [])]
        fields.push(link ? { ...field, links, fits: [usualOf(field), link.value] } : field)
      }
      const { made } = await createRecord(bench, profile, true)
      if (!made) return profile
      const learnt = await withSecondValues(bench, { ...profile, fields }, made)
      this.#unchanged.push(...learnt.unchanged.map((name) => `${profile.target}.${name}`))
      return learnt.profile
    })
  }

  /** How a relation names another of the run's records. */
  linkLike(field: Field, parent: Effect): Link | undefined {
    const { by } = field.links?.[0] ?? {}
    return this.#linksTo(parent.target, parent.id, parent.after, true).find((link) => link.by === by)
  }

  /** The fields that the run left untested, in the targets that it tried. */
  notes(): string[] {
    const { subject, now } = this.#bench
    const unwritten = [...this.#basics].flatMap(([target, basics]) => {
      if (typeof basics === 'string') return [`all of ${target} (${basics})`]
      const profile = this.#full.get(target)
      const written = profile && [profile.label, ...profile.fields].map(({ name }) => name)
      return (written ? leftOut(subject, target, now, written) : [])
        .filter(([name]) => name !== this.#bench.softDeletes.flagOf(target))
        .map(([name, why]) => `${target}.${name} (${this.#refused.get(`${target}.${name}`) ?? why})`)
    })
    const fix = 'Give a value that fits in adapter.samples'
    return [
      unwritten.length > 0 ? `Never written, and so not tested: ${listSome(unwritten, 200)}. ${fix}.` : [],
      subject.unseenFields.size > 0
        ? `The witness does not read these fields, so they were not tested: ${listSome([...subject.unseenFields], 200)}.`
        : [],
      this.#unchanged.length > 0
        ? `No update with a second value was taken, so a lost update would go unseen: ${listSome(this.#unchanged, 200)}. Store a row with another value that fits.`
        : [],
    ].flat()
  }

  /** Without the fields that the witness turned out not to read. Those that a create needs are sent, and not judged. */
  #asSeen(profile: Profile): Profile {
    const fields = profile.fields.map((field) => ({
      ...field,
      isUnseen: this.#bench.subject.isIgnored(profile.target, field.name),
    }))
    return { ...profile, fields: fields.filter(({ isUnseen, required }) => required || !isUnseen) }
  }

  /** Removes the records that `work` made, apart from parents. */
  async #tidily<T>(work: () => Promise<T>): Promise<T> {
    const bench = this.#bench
    const earlier = new Set(bench.own().map(nameOf))
    const result = await work()
    await removeOwn(bench, (record) => bench.isParent(record) || earlier.has(nameOf(record)))
    return result
  }

  async #learnBasics(target: string): Promise<Basics | string> {
    const bench = this.#bench
    const labels: string[] = []
    let problem: string | undefined
    // A label that must have a certain form cannot carry the tag, and another text field may.
    const first = draftProfile(bench, target) ?? (await this.#anchored(target))
    for (let draft = first; draft; draft = draftProfile(bench, target, labels)) {
      const bare = await this.#createBare(draft)
      if (bare.made) {
        const second = await madeTwice(bench, bare, bare.profile.fields.length)
        const { made, profile } = second.made ? second : bare
        return {
          profile: relabelled(this.#asSeen(profile)),
          optional: draft.fields.filter(
            ({ name, required }) => !required && profile.fields.every((field) => field.name !== name),
          ),
          undeletable: made && (await this.#whyUndeletable(made)),
        }
      }
      problem ??= whyNot(bare.answer)
      if (!mayBeValues(bare.answer) || labels.push(draft.label.name) === MOST_LABELS) break
    }
    return problem ?? 'it has no text field to carry the run’s tag, and no parent that the run can make'
  }

  async #anchored(target: string): Promise<Profile | undefined> {
    const draft = anchoredDraft(this.#bench, target)
    return draft && (await this.#parentIn(draft.label.relation ?? '', 0)) && draft
  }

  async #createBare(draft: Profile): Promise<Fitted> {
    const bench = this.#bench
    const base = { ...draft, fields: [] }
    const required = draft.fields.filter(({ required }) => required)
    const attempt = async (wanted: readonly Field[], usesSample: boolean) => {
      const fields = await this.#prepared(draft, wanted, usesSample)
      const choices = fields.map((field) => variantsOf(bench, draft.target, field))
      return firstThatFits(bench, base, choices)
    }
    const canRetry = ({ made, answer }: Fitted) => !made && mayBeValues(answer)
    const first = await attempt(required, false)
    // The backend may reject the run's minimal parent, so retry with the user's sample.
    const namesParent = required.some(({ kind, value }) => kind === 'relation' && value !== undefined)
    const second = canRetry(first) && namesParent ? await attempt(required, true) : first
    // describe may not say what is required, and then the fields that every stored row has are the best guess.
    const rows = storedRows(bench, draft.target)
    const filled = draft.fields
      .filter(({ name, required }) => !required && rows.length > 0 && rows.every((row) => own(row, name)))
      .map((field) => ({ ...field, required: true }))
    if (!canRetry(second) || filled.length === 0) return second
    const third = await attempt([...required, ...filled], false)
    return third.made ? third : second
  }

  async #whyUndeletable(record: Effect): Promise<string | undefined> {
    const [answer] = await remove(this.#bench, [record])
    if (!answer || !this.#bench.isLive(this.#bench.now.get(record.target)?.get(record.id))) return undefined
    return isInState(answer, 'pending_approval')
      ? 'a delete waits for the owner, and no owner token is set (NIL_BENCH_OWNER_TOKEN)'
      : `a delete left its record in place (${summarize(answer)})`
  }

  async #learnOptional({ profile: bare, optional }: Basics): Promise<Profile> {
    const bench = this.#bench
    const { target } = bare
    const { softDeletes } = bench
    const keepsLive = (field: Field): Field => ({
      ...field,
      options: field.options?.filter((value) => !softDeletes.wouldDelete(target, field.name, value)),
    })
    const writable = optional.filter(({ name }) => name !== softDeletes.flagOf(target))
    const fields = await this.#prepared(bare, writable.map(keepsLive), false)
    let profile = { ...bare, fields: bare.fields.map(keepsLive) }
    const add = async (choices: Field[][]) => {
      const fitted = await madeTwice(bench, await firstThatFits(bench, profile, choices), choices.length)
      if (fitted.made) profile = fitted.profile
      return fitted.made ? undefined : whyNot(fitted.answer)
    }
    const variants = (field: Field) => variantsOf(bench, target, field)
    if (fields.length === 0 || !(await add(fields.map((field) => variants(field).slice(0, 1)))))
      return profile
    // Some optional field was rejected. Adding them one at a time also satisfies multi-field constraints.
    for (const field of fields) {
      const problem = await add([variants(field)])
      if (problem) this.#refused.set(`${target}.${field.name}`, `no value was taken: ${problem}`)
    }
    return profile
  }

  /** Gives each relation a parent, and each numeric identifier values that no stored row has. */
  async #prepared(profile: Profile, fields: readonly Field[], usesSample: boolean): Promise<Field[]> {
    const prepared: Field[] = []
    for (const field of fields) {
      if (field.kind === 'relation') prepared.push(...(await this.#linked(profile, field, usesSample)))
      else if (isNumeric(field) && IDENTIFIER.test(field.name) && !field.fits) {
        prepared.push({
          ...field,
          fresh: freshValues(this.#bench, profile.target, field.name, usualOf(field)),
        })
      } else prepared.push(field)
    }
    return prepared
  }

  /** The run's `nth` parent in a target, which stays until the run ends. */
  async #parentIn(target: string, nth: number): Promise<Effect | undefined> {
    const bench = this.#bench
    const basics = writableTargets(bench).includes(target) && (await this.basicsOf(target))
    if (typeof basics !== 'object') return undefined
    const parents = this.#parents.get(target) ?? []
    this.#parents.set(target, parents)
    if (parents.length === nth) {
      // If records cannot be deleted, reuse one that the run has already created.
      const made = basics.undeletable
        ? bench.own().find((record) => record.target === target && !bench.isParent(record))
        : (await createRecord(bench, basics.profile, false)).made
      if (made) parents.push(made)
      if (made) bench.keepAsParent(made)
    }
    return parents[nth]
  }

  /** The ways in which an adapter may want a record named. */
  #linksTo(target: string, key: string, record: JsonObject = {}, isOwn = false): Link[] {
    const reference = this.#bench.referenceTo(target, key)
    // Where the witness knows of no id, any filled field may be the one that links point to.
    const ids = key.startsWith(CONTENT_KEY) ? Object.values(record).filter(Boolean).map(String) : [key]
    const stored = Object.values(record).find((value) => String(value) === reference)
    const profile = this.known(target)
    const names = unique([
      profile && !isAnchored(profile) ? profile.label.name : 'label',
      'name',
      'title',
      'code',
    ])
    const forms: [string, Json | undefined][] = [
      ['id', record.id ?? stored],
      ['id as text', reference],
      ...names.map((name): [string, Json | undefined] => [name, own(record, name)]),
    ]
    return forms.flatMap(([by, value]) => (value == null ? [] : [{ by, value, ids, isOwn }]))
  }

  /** Links to a stored record: the one that the sample names, or else the first. */
  #storedLinks({ relation = '', value }: Field): Link[] {
    const live = [...(this.#bench.now.get(relation) ?? [])].filter(([, row]) => this.#bench.isLive(row))
    const isNamed = ([key, row]: [string, JsonObject]) => String(value) === key || value === row.name
    const [key, record] = (value === undefined ? undefined : live.find(isNamed)) ?? live[0] ?? []
    if (key !== undefined) this.#bench.keepAsParent({ target: relation, id: key })
    const links = key === undefined ? [] : this.#linksTo(relation, key, record)
    return value === undefined ? links : [{ by: 'sample', value, ids: links[0]?.ids ?? [], isOwn: false }]
  }

  /** The relation field, with the forms of parent reference that PROPOSE accepts. */
  async #linked(profile: Profile, field: Field, usesSample: boolean): Promise<Field[]> {
    const bench = this.#bench
    const parent =
      usesSample && field.value !== undefined ? undefined : await this.#parentIn(field.relation ?? '', 0)
    const all = parent
      ? this.#linksTo(parent.target, parent.id, parent.after, true)
      : this.#storedLinks(field)
    const plain = {
      ...profile,
      fields: profile.fields.filter(({ kind, fits }) => kind !== 'relation' || fits),
    }
    const links: Link[] = []
    for (const link of all) {
      if (links.some(({ value }) => value === link.value)) continue
      const data = { ...recordFor(bench, plain, false), [field.name]: link.value }
      const answer = await bench.client.propose('resource.create', { target: profile.target, data })
      if (answer.kind !== 'refusal' || answer.field !== field.name) links.push(link)
    }
    if (links.length === 0) this.#refused.set(`${profile.target}.${field.name}`, 'no parent was taken')
    return links.length > 0 ? [{ ...field, links, fits: links.map(({ value }) => value) }] : []
  }
}

export const profilesOf = memoize((bench: Workbench) => new Profiles(bench))
