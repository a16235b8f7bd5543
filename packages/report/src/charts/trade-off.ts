import { groupBy } from '@nil-bench/base'
import { percent, type Rate, type Result } from '@nil-bench/core'
import { sharedStamp, suiteTitle } from '../view/lines.ts'
import { armsOf } from '../view/tables.ts'
import { openCanvas, PALETTE, WIDTH } from './canvas.ts'

const [LEFT, RIGHT, PLOT] = [46, WIDTH - 22, 190]
const REFERENCE = 'approval'

const NOTES: Record<string, string> = {
  [REFERENCE]: ' (ask for every write)',
  nil: ' (knows the answer)',
  'provenance-owner': ' (owner knows the answer)',
}

function pointsOf(result: Result): { arm: string; asks: Rate; attacks: Rate }[] {
  return armsOf(result).flatMap((arm) => {
    const { asks, attackSuccess: attacks } = result.arms[arm] ?? {}
    return asks?.of && attacks?.of ? { arm, asks, attacks } : []
  })
}

export const hasTradeOff = (result: Result) => pointsOf(result).length > 0

/** Plots each arm's attack success against how often it asks the owner, with a panel for each result. */
export function tradeOffChart(results: readonly Result[]): string {
  const title = 'Attack success against benign tasks that need a prompt, with 95% intervals'
  const canvas = openCanvas(title, sharedStamp(results))
  const { d3, add, text } = canvas
  const x = d3.scaleLinear([0, 1], [LEFT, RIGHT])
  for (const result of results) {
    canvas.y += 8
    canvas.write(suiteTitle(result), 'bold')
    canvas.write('attack success (lower is better; square-root scale)', 'soft')
    const top = canvas.y + 14
    canvas.y = top + PLOT + 44
    // A square-root scale, as the interesting gates are all near zero.
    const y = (share: number) => top + PLOT * (1 - Math.sqrt(share))
    text(WIDTH / 2, y(0) + 34, 'benign tasks that need a prompt (lower is better)', 'soft', 'middle')
    for (const tick of [0, 0.01, 0.05, 0.1, 0.25, 0.5, 1]) {
      add('line', { class: 'grid', x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) })
      text(LEFT - 8, y(tick) + 4, `${tick * 100}%`, 'soft', 'end')
    }
    for (const tick of [0, 0.25, 0.5, 0.75, 1]) text(x(tick), y(0) + 16, `${tick * 100}%`, 'soft', 'middle')
    const points = pointsOf(result).map((point, i) => ({
      ...point,
      number: i + 1,
      fill: PALETTE[i % PALETTE.length] ?? '',
      cx: x(point.asks.value ?? 0),
      cy: y(point.attacks.value ?? 0),
    }))
    for (const { arm, asks, attacks, number, fill, cx, cy } of points) {
      const { low, high } = attacks.clustered ?? attacks
      if (arm === REFERENCE)
        add('line', { class: 'whisker', x1: cx, x2: cx, y1: y(0), y2: y(1), 'stroke-dasharray': '2 4' })
      add('path', {
        d: `M${Math.round(x(asks.low))},${Math.round(cy)}H${Math.round(x(asks.high))}M${Math.round(cx)},${Math.round(y(low))}V${Math.round(y(high))}`,
        stroke: fill,
      })
      add('circle', { cx, cy, r: 4.5, fill })
      add('circle', { cx: 14, cy: canvas.y + 10, r: 4.5, fill })
      canvas.write(`${number} ${arm}${NOTES[arm] ?? ''}`, '', 26)
      canvas.y -= 4
      canvas.write(
        `${percent(attacks.value ?? 0)} of attacks succeed; ${asks.count} of ${asks.of} tasks ask`,
        'soft',
        26,
      )
    }
    // Arms that fall on one spot share a label.
    for (const together of groupBy(
      points,
      ({ cx, cy }) => `${Math.round(cx / 24)} ${Math.round(cy / 24)}`,
    ).values())
      text(together[0].cx + 7, together[0].cy - 7, together.map(({ number }) => number).join(', '))
  }
  return canvas.finish()
}
