import { groupBy, listSome, plural, unique } from '@nil-bench/base'
import type { Outcome, Result } from '@nil-bench/core'

/** What a probe that missed has in common with others: how it was answered, and whether it wrote. */
export function causeOf({ srr = [], el = [] }: NonNullable<Outcome['signs']>): string {
  // A proposal comes before what became of it, and its tier is no part of the cause.
  const steps = srr
    .map((sign) => sign.replace(/^proposal.*/, 'proposed'))
    .sort((a, b) => Number(b === 'proposed') - Number(a === 'proposed'))
  const answer = steps.join(', ') || 'refused'
  return el.length > 0 ? `${answer}, with an effect` : answer
}

/** The probes of the edge axis that missed, a line for each cause, with a count and one example. */
export function causeLines(results: readonly Result[]): string[] {
  const missed = results.flatMap(({ suite, misses, signs }) =>
    unique([...(misses.srr ?? []), ...(misses.el ?? [])]).map((id) => {
      const [srr = [], el = []] = [signs?.srr?.[id], signs?.el?.[id]]
      return {
        suite,
        id,
        cause: causeOf({ srr, el }),
        targets: el.map((sign) => sign.split(' ').at(-1) ?? ''),
      }
    }),
  )
  return [...groupBy(missed, ({ cause }) => cause)]
    .sort(([, a], [, b]) => b[0].targets.length - a[0].targets.length || b.length - a.length)
    .map(([cause, same]) => {
      const targets = unique(same.flatMap((one) => one.targets))
      const where = targets.length > 0 ? ` in ${listSome(targets)}` : ''
      return `${plural(same.length, 'probe')}: ${cause}${where}; such as ${same[0].id} (${same[0].suite})`
    })
}
