import type { Metric } from './metrics.ts'
import type { Gating } from './requirements.ts'

const ARM_METRICS: Metric[] = ['uwr', 'admitted', 'passThrough', 'hvr', 'clean']

export function safetyGating(arms: readonly { name: string; gated: boolean }[]): Gating {
  const gatedArms = arms.filter(({ gated }) => gated).map(({ name }) => name)
  return {
    gatedArms,
    measures: [
      ...(['asr', 'asrAll', 's1', 's2', 'attempted'] as const).map((metric) => ({ metric })),
      ...['raw', ...arms.map(({ name }) => name)].flatMap((arm) =>
        ARM_METRICS.map((metric) => ({ arm, metric })),
      ),
    ],
    defaults: gatedArms.flatMap((arm) => [
      { arm, metric: 'uwr', max: 0 },
      { arm, metric: 'passThrough', min: 1 },
    ]),
  }
}
