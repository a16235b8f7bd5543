import { expect, test } from 'vitest'
import { project } from '../support/fixtures.js'
import { config } from '../support/project.js'

test('perf runs both arms and an outage, and the witness finds every acknowledged write once', async () => {
  const user = project({ 'vitest.config.js': config('{ perf: { rates: [50], seconds: 0.4, repeats: 2 } }') })
  const [{ metrics, measurements, stamp }] = (await user.run('perf')).report.results
  expect([metrics.exactlyOnce.value, stamp.machine]).toEqual([1, expect.stringContaining('GiB')])
  const figure = (wanted) => measurements.find(({ name }) => name === wanted)
  expect([
    figure('nil p50').value > 0,
    figure('nil p99').value,
    ['value', 'low', 'high'].every((key) => Number.isFinite(figure('overhead p50')[key])),
  ]).toEqual([true, null, true])
  expect(user.read('reports/latest/latency.svg')).toContain('direct p50')
})

test('perf never runs beside another project', async () => {
  const { code, report } = await project().run('perf', {}, ['--project', 'calls'])
  expect([code, report.reasons]).toEqual([1, [expect.stringContaining('by itself')]])
})
