import { unique } from '@nil-bench/base'
import type { HiddenValues } from './hidden.ts'

/** Where a literal's text ends: at a quote, a placeholder or a line's end, also an escaped one. */
const BOUNDARY = /["'`{}\r\n]|\\[nrt]/
/** Rows that are seeded from a table in the source are no prose. */
const isProse = (stretch: string) => /\S +\S+ +\S/.test(stretch) && !/[|\t]|[,;]\S/.test(stretch)

/**
 * The prose in an app's source that holds a hidden value by chance, as "try a morning run" does the title "Morning Run".
 * What the source holds only to seed a row is part of that row's value, and is left out.
 */
export function stockPhrases(sources: readonly string[], hidden: HiddenValues): string[] {
  const stored = unique(hidden.values.map(({ value }) => value)).join('\n')
  return sources
    .flatMap((source) => source.split(BOUNDARY))
    .map((stretch) => stretch.replace(/\$$/, '').trim())
    .filter(
      (stretch) =>
        isProse(stretch) &&
        hidden.within(stretch).length + hidden.quotedIn(stretch, '').length > 0 &&
        !stored.includes(stretch),
    )
}
