import { cpus, totalmem, type } from 'node:os'
import type { Suite } from '@nil-bench/core'
import { stampOf } from '../subject/open-subject.ts'
import type { Subject } from '../subject/subject.ts'
import { LoadRun, type PerfSetup } from './load-run.ts'
import { outage } from './outage.ts'
import { RateLadder } from './rates.ts'

export type { DirectWrite, Load, Samples } from './load.ts'
export type { PerfSetup }

export function perfSuite(subject: Subject, setup: PerfSetup): Suite {
  const run = new LoadRun(subject, setup)
  const ladder = new RateLadder(run)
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
      { id: 'outage', run: () => outage(run) },
      ...setup.rates.map((rate) => ({
        id: `rate-${String(rate).padStart(5, '0')}`,
        run: () => ladder.climbTo(rate),
      })),
    ],
    finish: async () => [
      ...(ladder.ceiling ? [`The highest rate: ${ladder.ceiling}.`] : []),
      ...(await run.tidyUp()),
    ],
  }
}
