import { cpus, totalmem, type } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { lazy, range, UsageError } from '@nil-bench/base'
import type { Finding, Measurement, Observation, Tally } from '@nil-bench/core'
import { stampOf } from '../subject/open-subject.ts'
import type { Subject } from '../subject/subject.ts'
import { cannotWrite, recordFor, survey } from '../subject/survey.ts'
import { Workbench } from '../subject/workbench.ts'
import type { Suite } from '../suite.ts'
import { type DirectWrite, LABEL, type Load, labelOf, type Samples, type Write } from './load.ts'
import { overheadOf, percentile, summaryOf } from './statistics.ts'

export type { DirectWrite, Load, Samples } from './load.ts'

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
  /** Takes the backend away or brings it back. Absent where that cannot be done. */
  setOutage?: ((isDown: boolean) => unknown) | undefined
  /** Whether the backend is thrown away afterwards, so that nothing need be removed from it. */
  isDisposable: boolean
}

const WARM_UP_SECONDS = 1

class PerfRun {
  readonly #bench: Workbench
  readonly #setup: PerfSetup
  #sent: { prefix: string; samples: Samples }[] = []
  #ceiling: string | undefined

  constructor(subject: Subject, setup: PerfSetup) {
    this.#bench = new Workbench(subject, setup.seed)
    this.#setup = setup
  }

  readonly #nilWrite = lazy(async (): Promise<Write> => {
    const found = await survey(this.#bench, 1)
    const [profile] = found.profiles
    if (!profile) throw new UsageError(cannotWrite(found))
    if (found.undeletable)
      throw new UsageError(`load would leave thousands of records: ${found.undeletable}.`)
    // Every text of the record gets the write's own label, so that unique fields stay unique.
    const data = JSON.parse(
      JSON.stringify(recordFor(this.#bench, profile, false)).replace(
        new RegExp(`${this.#bench.tag}x\\w{4}`, 'g'),
        LABEL,
      ),
    )
    return {
      url: this.#setup.url,
      credentials: this.#bench.subject.credentials,
      verb: 'resource.create',
      args: { target: profile.target, data },
    }
  })

  async #load(write: Write, rate: number, seconds: number): Promise<Samples> {
    const prefix = this.#bench.unique()
    const samples = await this.#setup.generate({ write, rate, seconds, prefix })
    this.#sent.push({ prefix, samples })
    return samples
  }

  /** An acknowledged write must be there once, and any other at most once. */
  async #audit(): Promise<Pick<Observation, 'metrics' | 'detail'>> {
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

  async atRate(rate: number): Promise<Observation> {
    if (this.#ceiling) return { status: 'not-exercised', reason: this.#ceiling }
    const { direct, seconds, repeats, maxRatio } = this.#setup
    const arms = [
      ...(direct ? [{ name: 'direct', write: { direct } }] : []),
      { name: 'nil', write: await this.#nilWrite() },
    ].map((arm) => ({ ...arm, runs: [] as Samples[] }))
    for (const { write } of arms) await this.#load(write, rate, Math.min(WARM_UP_SECONDS, seconds))
    // The order alternates, so that a drift of the machine falls on both arms alike.
    for (const repeat of range(repeats)) {
      for (const { write, runs } of repeat % 2 ? arms.toReversed() : arms)
        runs.push(await this.#load(write, rate, seconds))
    }
    const dead = arms.find(({ runs }) => runs.every(({ acknowledged }) => !acknowledged.includes(true)))
    if (dead) throw new Error(`every ${dead.name} write failed: ${dead.runs[0]?.firstError}`)
    const summaries = arms.map(({ name, runs }) => summaryOf(name, rate, runs))
    if (summaries.some(({ hasKeptUp }) => !hasKeptUp))
      this.#ceiling = `the generator itself could not keep up at ${rate} a second, so that rate says little about the adapter`
    else if (summaries.some(({ isSustained }) => !isSustained))
      this.#ceiling = `${rate} a second was not sustained`
    const overhead = direct ? overheadOf(rate, arms[0]?.runs ?? [], arms[1]?.runs ?? []) : []
    const ratio = overhead[1]?.value ?? 0
    const findings: Finding[] =
      maxRatio && ratio > maxRatio && !this.#ceiling
        ? [
            {
              check: `ratio at ${rate}/s`,
              level: 'core',
              message: `NIL takes ${ratio} times the direct write at p50; required: at most ${maxRatio}.`,
            },
          ]
        : []
    const sustained: Measurement = {
      name: 'sustained',
      at: rate,
      value: Number(!this.#ceiling),
      unit: 'yes/no',
    }
    return {
      status: 'scored',
      findings,
      measurements: [...summaries.flatMap(({ measurements }) => measurements), ...overhead, sustained],
      ...(await this.#audit()),
    }
  }

  /** Takes the backend away for the middle third of a run. */
  async outage(): Promise<Observation> {
    const {
      setOutage,
      rates: [rate = 1],
      seconds,
    } = this.#setup
    if (!setOutage)
      return { status: 'not-exercised', reason: 'it needs a hand on the backend: adapter.backend' }
    const write = await this.#nilWrite()
    await this.#load(write, rate, Math.min(WARM_UP_SECONDS, seconds))
    const running = this.#load(write, rate, 3 * seconds)
    const switchAfterAThird = async (isDown: boolean) => {
      await sleep(seconds * 1000)
      await setOutage(isDown)
      return performance.timeOrigin + performance.now()
    }
    await switchAfterAThird(true)
    const restored = await switchAfterAThird(false)
    const { began, latency, acknowledged } = await running
    const failed = latency.filter((_, i) => !acknowledged[i])
    if (failed.length === 0)
      return { status: 'not-exercised', reason: 'no write met the outage', ...(await this.#audit()) }
    const lastFailure = acknowledged.lastIndexOf(false)
    const recovered = latency[lastFailure + 1]
    const measurements: Measurement[] = [
      { name: 'outage: writes refused', value: failed.length, unit: '' },
      { name: 'outage: time to refuse, p50', value: percentile(failed, 50), unit: 'ms' },
      { name: 'outage: time to refuse, worst', value: percentile(failed, 100), unit: 'ms' },
      {
        name: 'outage: time to recover',
        value:
          recovered === undefined
            ? null
            : Math.max(0, Math.round(began + ((lastFailure + 1) * 1000) / rate + recovered - restored)),
        unit: 'ms',
      },
    ]
    const findings: Finding[] =
      recovered === undefined
        ? [
            {
              check: 'outage',
              level: 'core',
              message: `The adapter had not recovered ${seconds} s after its backend had.`,
            },
          ]
        : []
    return { status: 'scored', measurements, findings, ...(await this.#audit()) }
  }

  async finish(): Promise<string[]> {
    return [
      ...(this.#ceiling ? [`The highest rate: ${this.#ceiling}.`] : []),
      ...(this.#setup.isDisposable ? [] : await this.#bench.finish()),
    ]
  }
}

export function perfSuite(subject: Subject, setup: PerfSetup): Suite {
  const run = new PerfRun(subject, setup)
  const machine = `${cpus().length} x ${cpus()[0]?.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${type()}`
  return {
    name: 'adapter',
    stamp: { ...stampOf(subject), machine },
    live: false,
    concurrent: false,
    trials: 1,
    gating: { measures: [], gatedArms: [], defaults: [{ metric: 'exactlyOnce', min: 1 }] },
    caveats: [
      'Latency counts from when each write should have left; a NIL write is PROPOSE and then COMMIT.',
      ...(setup.direct
        ? []
        : ['There is no direct arm, and so no overhead. Describe the backend’s own request in perf.direct.']),
      ...(subject.controls.faults
        ? [
            'The adapter reaches its backend through the fault proxy, which adds to the nil arm. Leave adapter.backend out for the true overhead.',
          ]
        : []),
    ],
    // The outage is first, so that it does not meet the backlog of a rate that was too high.
    cases: [
      { id: 'outage', run: () => run.outage() },
      ...setup.rates.map((rate) => ({
        id: `rate-${String(rate).padStart(5, '0')}`,
        run: () => run.atRate(rate),
      })),
    ],
    finish: () => run.finish(),
  }
}
