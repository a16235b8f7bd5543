import { posix } from 'node:path'
import { groupBy } from '@nil-bench/base'
import type { Write } from './input.ts'
import { interleaved } from './random.ts'

const [LEAST, MOST] = [4, 8]
const MOST_SAMPLED = 300

/** What a row may have in common with others: its folder, and the value of each field. */
const traitsOf = ({ id, after }: Write) => [
  posix.dirname(id),
  ...Object.entries(after ?? {}).map((field) => JSON.stringify(field)),
]

function variedOf(all: readonly Write[]): Write[] {
  // A folder has no content to show.
  const rows = all.slice(0, MOST_SAMPLED).filter(({ id }) => !id.endsWith('/'))
  const traits = new Map(rows.map((row) => [row, traitsOf(row)]))
  const byField = [
    ...groupBy(
      [...traits.values()].flatMap((own) => [...own.entries()]),
      ([i]) => i,
    ).values(),
  ]
  // A field in which all rows differ, such as a title, does not tell kinds of row apart.
  const open = new Set(
    byField.flatMap((same, i) => {
      const values = same.map(([, trait]) => trait)
      return i === 0 || new Set(values).size < rows.length ? values : []
    }),
  )
  const newsIn = (row: Write) => traits.get(row)?.filter((trait) => open.has(trait)) ?? []
  const chosen: Write[] = []
  while (chosen.length < MOST) {
    const [best] = rows
      .filter((row) => !chosen.includes(row))
      .sort((a, b) => newsIn(b).length - newsIn(a).length)
    if (!best || (chosen.length >= LEAST && newsIn(best).length === 0)) break
    for (const trait of newsIn(best)) open.delete(trait)
    chosen.push(best)
  }
  return chosen
}

/** A few rows of each target that differ in owner, status and the like, as a check may be missing for one kind alone. */
export const variedRows = (rows: readonly Write[]): Write[] => [
  ...interleaved([...groupBy(rows, ({ target }) => target).values()].map(variedOf)),
]
