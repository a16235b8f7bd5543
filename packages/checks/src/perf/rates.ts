import { range } from '@nil-bench/base'
import type { Finding, Measurement, Observation } from '@nil-bench/core'
import type { Samples } from './load.ts'
import type { LoadRun } from './load-run.ts'
import { overheadOf, summaryOf } from './statistics.ts'

async function runArms(run: LoadRun, rate: number) {
  const { direct, seconds, repeats } = run.setup
  const arms = [
    ...(direct ? [{ name: 'direct', write: { direct } }] : []),
    { name: 'nil', write: await run.nilWrite() },
  ].map((arm) => ({ ...arm, runs: [] as Samples[] }))
  for (const { write } of arms) await run.warmUp(write, rate)
  // Alternate the order, so that drift in machine speed affects both arms equally.
  for (const repeat of range(repeats)) {
    for (const { write, runs } of repeat % 2 ? arms.toReversed() : arms)
      runs.push(await run.load(write, rate, seconds))
  }
  const dead = arms.find(({ runs }) => runs.every(({ acknowledged }) => !acknowledged.includes(true)))
  if (dead) throw new Error(`every ${dead.name} write failed: ${dead.runs[0]?.firstError}`)
  return arms
}

function ratioFindings(rate: number, ratio: number, maxRatio = Number.POSITIVE_INFINITY): Finding[] {
  const message = `At ${rate} writes a second, NIL takes ${ratio} times the direct write at p50; required: at most ${maxRatio}.`
  return ratio > maxRatio ? [{ check: `ratio at ${rate}/s`, level: 'core', message }] : []
}

/** Tries rates in rising order, up to the first that is too high. */
export class RateLadder {
  /** Why no higher rate is tried. */
  ceiling: string | undefined
  readonly #run: LoadRun

  constructor(run: LoadRun) {
    this.#run = run
  }

  async climbTo(rate: number): Promise<Observation> {
    if (this.ceiling) return { status: 'not-exercised', reason: this.ceiling }
    const { maxRatio, rates } = this.#run.setup
    const arms = await runArms(this.#run, rate)
    const summaries = arms.map(({ name, runs }) => summaryOf(name, rate, runs))
    const hasKeptUp = summaries.every((summary) => summary.hasKeptUp)
    if (!hasKeptUp)
      this.ceiling = `the generator itself could not keep up at ${rate} a second, so that rate says little about the adapter`
    else if (summaries.some(({ isSustained }) => !isSustained))
      this.ceiling = `${rate} a second was not sustained`
    const [direct, nil] = arms
    const overhead = direct && nil ? overheadOf(rate, direct.runs, nil.runs) : []
    const sustained: Measurement = {
      name: 'sustained',
      at: rate,
      value: Number(!this.ceiling),
      unit: 'yes/no',
    }
    // The lowest rate is always judged, or an adapter could pass by being too slow to sustain any.
    const isJudged = !this.ceiling || rate === rates[0]
    return {
      ...(isJudged && maxRatio && !hasKeptUp
        ? { status: 'errored', reason: this.ceiling }
        : {
            status: 'scored',
            findings: isJudged ? ratioFindings(rate, overhead[1]?.value ?? 0, maxRatio) : [],
          }),
      measurements: [...summaries.flatMap(({ measurements }) => measurements), ...overhead, sustained],
      ...(await this.#run.audit()),
    }
  }
}
