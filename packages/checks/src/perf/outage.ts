import { setTimeout as sleep } from 'node:timers/promises'
import type { Finding, Measurement, Observation } from '@nil-bench/core'
import type { LoadRun } from './load-run.ts'
import { percentile } from './statistics.ts'

/** Takes the backend away for the middle third of a run. */
export async function outage(run: LoadRun): Promise<Observation> {
  const {
    setOutage,
    rates: [rate = 1],
    seconds,
  } = run.setup
  if (!setOutage)
    return { status: 'not-exercised', reason: 'it needs a hand on the backend: adapter.backend' }
  const write = await run.nilWrite()
  await run.warmUp(write, rate)
  const running = run.load(write, rate, 3 * seconds)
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
    return { status: 'not-exercised', reason: 'no write met the outage', ...(await run.audit()) }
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
  return { status: 'scored', measurements, findings, ...(await run.audit()) }
}
