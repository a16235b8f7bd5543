import { parseRow, parseRows, readText, UsageError } from '@nil-bench/base'
import { type Accepted, acceptedSchema, assertKnownSchema } from '@nil-bench/core'
import * as z from 'zod'

const baselineSchema = z.object({
  schema: z.number(),
  partial: z.boolean(),
  unproven: z.array(z.string()).optional(),
  results: z.array(acceptedSchema),
})

/** The results of a report.json, to compare a run with. */
export function readBaseline(path: string): Accepted[] {
  const [row = { value: undefined, where: path }, more] = parseRows(readText(path), path)
  assertKnownSchema(row.value, path)
  if (more) throw new UsageError(`${path} is not a report. A baseline is a report.json, not outcomes.jsonl.`)
  const { partial, unproven, results } = parseRow(baselineSchema, row)
  if (partial)
    throw new UsageError(
      `${path} is the report of a partial run, which cannot be a baseline. Run without a filter or a shard.`,
    )
  if (unproven)
    throw new UsageError(
      `${path} is the report of a run that did not show all that it should, which cannot be a baseline: ${unproven[0]}`,
    )
  return results
}
