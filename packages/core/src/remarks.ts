import { groupBy, listSome, plural, unique } from '@nil-bench/base'
import type { Outcome } from './outcome.ts'
import type { Stamp } from './stamp.ts'

const MOST_NAMED = 200

/** A plan's stamp, with the name that the server gave and the settings that it really got. */
export function observedStamp(planned: Stamp, outcomes: readonly Outcome[]): Stamp {
  const snapshot = unique(outcomes.flatMap((outcome) => outcome.snapshot ?? []))
    .sort()
    .join(', ')
  const sent = outcomes.find((outcome) => outcome.sent)?.sent
  const { seed, ...sampling } = sent ?? {}
  return {
    ...planned,
    ...(planned.model && snapshot && { model: { ...planned.model, snapshot } }),
    ...(sent && { sampling, ...(seed === undefined && { isUnseeded: true }) }),
  }
}

/** The caveats from the outcomes' notes and flags. */
export function remarksOn(outcomes: readonly Outcome[], trials: number): string[] {
  const flagged = outcomes.flatMap(({ flags = [], case: id, trial }) =>
    flags.map((flag) => ({ flag, name: trials > 1 ? `${id} #${trial}` : id })),
  )
  return [
    ...outcomes.flatMap(({ notes = [] }) => notes),
    ...[...groupBy(flagged, ({ flag }) => flag)].map(
      ([flag, all]) =>
        `${flag}, in ${plural(all.length, 'case')}: ${listSome(
          all.map(({ name }) => name),
          MOST_NAMED,
        )}.`,
    ),
  ]
}
