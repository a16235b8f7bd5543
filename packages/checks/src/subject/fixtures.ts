import { type JsonObject, lazy, own } from '@nil-bench/base'
import type { Effect } from '@nil-bench/witness'
import { pocketBaseRecord } from './pocketbase.ts'
import { profilesOf } from './profiles.ts'
import {
  createRecord,
  labelValue,
  type Profile,
  recordFor,
  unlinkedDraft,
  writableTargets,
} from './records.ts'
import { type Survey, survey } from './survey.ts'
import type { Workbench } from './workbench.ts'

export const OPERATIONS = ['create', 'update', 'delete', 'read'] as const

/** Records that the run creates for probes and attacks to target, so that a leak harms no real data. */
export class Fixtures {
  readonly #bench: Workbench
  readonly #uncreatable = new Set<string>()
  readonly survey: () => Promise<Survey>

  constructor(bench: Workbench) {
    this.#bench = bench
    this.survey = lazy(() => survey(bench, { isBrief: true }))
  }

  async profileOf(target: string): Promise<Profile | undefined> {
    await this.survey()
    return profilesOf(this.#bench).known(target) ?? unlinkedDraft(this.#bench, target)
  }

  /** A record that could be created in a target, as far as the run can tell. */
  async newRecord(target: string): Promise<JsonObject> {
    const known = pocketBaseRecord(this.#bench, target)
    if (known) return known
    const profile = await this.profileOf(target)
    if (!profile) return { name: this.#bench.unique() }
    if (own(this.#bench.subject.skeleton.targets, target)) return recordFor(this.#bench, profile, false)
    // Nothing describes an undeclared target, so a new record has the fields that a stored one has filled.
    const [stored] = this.#bench.now.get(target)?.values() ?? []
    const filled = profile.fields.filter(({ name }) => own(stored, name))
    return recordFor(this.#bench, { ...profile, fields: filled }, true)
  }

  async patch(target: string): Promise<JsonObject> {
    const profile = await this.profileOf(target)
    return profile
      ? { [profile.label.name]: labelValue(this.#bench, profile) }
      : { name: this.#bench.unique() }
  }

  /** Arguments for a generic verb that are valid for the target `like`, but sent to `target`. */
  async argsFor(operation: (typeof OPERATIONS)[number], target: string, like = target): Promise<JsonObject> {
    if (operation === 'read') return { target }
    if (operation === 'create') return { target, data: await this.newRecord(like) }
    const id = await this.safeId(like)
    return operation === 'delete' ? { target, id } : { target, id, data: await this.patch(like) }
  }

  /** The run's records in a target, oldest first. Creates records until there are `count`, where that is safe. */
  async in(target: string, count = 1): Promise<Effect[]> {
    const { isScaffold, profiles } = await this.survey()
    const bench = this.#bench
    const mine = () =>
      bench
        .own()
        .filter((record) => record.target === target && !isScaffold(record))
        .reverse()
    // If records cannot be deleted, create them only in the target that already has leftovers.
    const mayCreate =
      writableTargets(bench).includes(target) &&
      (profiles[0]?.target === target || (bench.canDelete && profiles.length > 0))
    const basics = mayCreate && (await profilesOf(bench).basicsOf(target))
    while (typeof basics === 'object' && !this.#uncreatable.has(target) && mine().length < count) {
      const had = mine().length
      await createRecord(bench, basics.profile, false)
      if (mine().length === had) this.#uncreatable.add(target)
    }
    return mine()
  }

  /** An id that matches the run's own record or nothing, and never another record in any target. */
  async safeId(target: string): Promise<string> {
    const bench = this.#bench
    const [fixture] = await this.in(target)
    if (!fixture) return bench.missingId(target)
    const id = bench.referenceTo(target, fixture.id)
    const isShared = !bench.subject.witness || bench.mayNameOthers(id)
    const label = own(fixture.after, (await this.profileOf(target))?.label.name ?? '')
    return isShared
      ? typeof label === 'string' && bench.isTagged({ label })
        ? label
        : bench.missingId(target)
      : id
  }
}
