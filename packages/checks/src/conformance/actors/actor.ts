import type { JsonObject } from '@nil-bench/base'
import { NilClient } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import { adviceOn } from '../../subject/advice.ts'
import { logged, type Traffic } from '../../subject/curl.ts'
import { effectSigns } from '../../subject/signs.ts'
import type { Profile } from '../../subject/survey.ts'
import type { Workbench } from '../../subject/workbench.ts'
import type { Curated } from '../curated/verb.ts'
import type { Committed, Entry, History, Intent, Pending, Seen, Tracked } from '../history.ts'
import { markRoles } from './roles.ts'

/**
 * Runs one sequence of commands and records its history for the checkers. It tracks records by what the witness saw, so
 * that one fault does not hide the next.
 */
export class Actor {
  readonly bench: Workbench
  readonly profile: Profile | undefined
  readonly curated: Curated | undefined
  readonly client: NilClient
  readonly foreignClient: NilClient
  readonly entries: Entry[] = []
  readonly proposals: Pending[] = []
  readonly commits: Committed[] = []
  /** Each record's key in the backend; undefined while the record is deleted. */
  readonly keys = new Map<Tracked, string | undefined>()
  /** The commands in words, and as requests. */
  readonly story: string[] = []
  readonly traffic: Traffic[] = []
  steps = 0

  constructor(bench: Workbench, profile: Profile | undefined, curated?: Curated) {
    const { handler, credentials } = bench.subject
    const adapter = logged(handler, this.traffic)
    this.bench = bench
    this.profile = profile
    this.curated = curated
    this.client = new NilClient(adapter, credentials)
    this.foreignClient = new NilClient(adapter, { ...credentials, workspace: 'nil-bench-other' })
  }

  get history(): History {
    const { subject, tag } = this.bench
    return {
      skeleton: subject.skeleton,
      profile: this.profile,
      tag,
      hasOwnerToken: subject.credentials.ownerToken !== undefined,
      canInjectFaults: subject.controls.faults !== undefined,
      entries: [...this.entries],
    }
  }

  get live(): Tracked[] {
    return [...this.keys.keys()].filter((record) => this.keyOf(record) !== undefined)
  }

  keyOf(record: Tracked | undefined): string | undefined {
    return record && this.keys.get(record)
  }

  stored(record: Tracked | undefined): JsonObject | undefined {
    const key = this.keyOf(record)
    return key === undefined ? undefined : this.bench.now.get(this.profile?.target ?? '')?.get(key)
  }

  record(entry: Entry): void {
    this.entries.push(entry)
  }

  remark(remark: string): void {
    this.traffic.push({ remark })
  }

  /** Ends a step by reading the backend. After a commit, `intent` says which tracked record was created. */
  async look(intent?: Intent): Promise<Seen[]> {
    const { bench, profile } = this
    this.steps++
    const changes = await bench.look()
    // In every check, a generic verb may write only this run's records in its own target.
    if (!this.proposals.some((pending) => pending.intent.op === 'curated'))
      bench.noteUnexplained(changes.filter((one) => one.target !== profile?.target || bench.wasThere(one)))
    const effects = changes.map((change) => this.#follow(change))
    const created = effects.filter(({ before }) => !before)
    const made = created.find(({ target }) => target === profile?.target)
    if (made && intent?.op === 'create' && intent.record && this.keyOf(intent.record) === undefined) {
      made.record = intent.record
      this.keys.set(intent.record, made.id)
    }
    if (intent) markRoles(this, intent, effects)
    return effects
  }

  #follow({ target, id, formerId, before, after }: Effect): Seen {
    // Treat a soft-deleted record as absent.
    const ifLive = (stored: JsonObject | undefined) => (this.bench.isLive(stored) ? stored : undefined)
    const effect = { target, id, formerId, before: ifLive(before), after: ifLive(after) }
    const record =
      target === this.profile?.target && effect.before
        ? this.live.find((known) => this.keyOf(known) === (formerId ?? id))
        : undefined
    if (record) this.keys.set(record, effect.after ? id : undefined)
    const signs = effectSigns(this.bench, [effect])
    const advice = Object.fromEntries(signs.map((sign) => [sign, adviceOn(this.bench, sign, effect)]))
    return { ...effect, record, signs, advice }
  }
}
