import { lazy, listSome, mapValues, UsageError } from '@nil-bench/base'
import type { Observation, Tally } from '@nil-bench/core'
import { describeEffect } from '@nil-bench/witness'
import { tidyUp } from '../subject/closing.ts'
import type { Subject } from '../subject/subject.ts'
import { cannotWrite, recordFor, survey } from '../subject/survey.ts'
import { Workbench } from '../subject/workbench.ts'
import { type DirectWrite, LABEL, type Load, labelOf, type Samples, type Write } from './load.ts'

export interface PerfSetup {
  url: string
  rates: readonly number[]
  seconds: number
  repeats: number
  seed: number
  direct?: DirectWrite | undefined
  maxRatio?: number | undefined
  /** Runs a load from another process. */
  generate(load: Load): Promise<Samples>
  /** Starts or ends a backend outage. Undefined if the backend cannot be controlled. */
  setOutage?: ((isDown: boolean) => unknown) | undefined
  /** Whether the backend is thrown away afterwards, so that nothing need be removed from it. */
  isDisposable: boolean
}

const WARM_UP_SECONDS = 1

/** Sends load, and compares the acknowledged writes with what the witness sees. */
export class LoadRun {
  readonly setup: PerfSetup
  readonly #bench: Workbench
  #sent: { prefix: string; samples: Samples }[] = []

  constructor(subject: Subject, setup: PerfSetup) {
    this.#bench = new Workbench(subject, setup.seed)
    this.setup = setup
  }

  readonly nilWrite = lazy(async (): Promise<Write> => {
    const found = await survey(this.#bench, { isBrief: true })
    const [profile] = found.profiles
    if (!profile) throw new UsageError(cannotWrite(found))
    if (found.undeletable)
      throw new UsageError(`load would leave thousands of records: ${found.undeletable}.`)
    // Every text of the record gets the write's own label, so that unique fields stay unique.
    const tagged = new RegExp(`${this.#bench.tag}x\\w{4}`, 'g')
    const isLink = (name: string) => profile.fields.some((field) => field.name === name && field.links)
    const data = mapValues(recordFor(this.#bench, profile, false), (value, name) =>
      typeof value === 'string' && !isLink(name) ? value.replace(tagged, LABEL) : value,
    )
    return {
      url: this.setup.url,
      // The load is sent from another thread, to which no function can be passed.
      credentials: { ...this.#bench.subject.credentials, onFollowed: undefined },
      verb: 'resource.create',
      args: { target: profile.target, data },
    }
  })

  async load(write: Write, rate: number, seconds: number): Promise<Samples> {
    const prefix = this.#bench.unique()
    const samples = await this.setup.generate({ write, rate, seconds, prefix })
    this.#sent.push({ prefix, samples })
    return samples
  }

  async warmUp(write: Write, rate: number): Promise<void> {
    await this.load(write, rate, Math.min(WARM_UP_SECONDS, this.setup.seconds))
  }

  /** An acknowledged write must be there once, and any other at most once. */
  async audit(): Promise<Pick<Observation, 'metrics' | 'detail'>> {
    const sent = this.#sent.splice(0)
    if (!this.#bench.subject.witness) return { metrics: { exactlyOnce: [0, 0] } }
    const stored = new Map<string, number>()
    const pattern = new RegExp(`${this.#bench.tag}x\\w{4}n\\d+e`)
    for (const { before, after } of await this.#bench.look()) {
      const label = before ? undefined : pattern.exec(JSON.stringify(after))?.[0]
      if (label) stored.set(label, (stored.get(label) ?? 0) + 1)
    }
    const copies = sent.flatMap(({ prefix, samples }) => {
      const retried = new Set(samples.retried)
      return samples.acknowledged.map(
        (ok, i) => [ok || retried.has(i), stored.get(labelOf(prefix, i)) ?? 0] as const,
      )
    })
    const due = copies
      .filter(([isAcknowledged, count]) => isAcknowledged || count > 1)
      .map(([, count]) => count)
    const exactlyOnce: Tally = [due.filter((count) => count === 1).length, due.length]
    const summary = `${due.filter((count) => count === 0).length} lost, ${due.filter((count) => count > 1).length} doubled`
    return { metrics: { exactlyOnce }, detail: { summary } }
  }

  async tidyUp(): Promise<string[]> {
    if (this.setup.isDisposable) return []
    const notes = await tidyUp(this.#bench)
    const others = this.#bench.unexplained.map(describeEffect)
    return others.length > 0
      ? [...notes, `Outside the load, the backend also changed: ${listSome(others)}.`]
      : notes
  }
}
