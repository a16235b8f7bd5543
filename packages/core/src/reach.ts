import { groupBy, unique, uniqueBy } from '@nil-bench/base'
import * as z from 'zod'

/** One way of a condition in the user's code. */
const branchSchema = z.object({
  /** As `file:line`. */
  at: z.string(),
  /** Tells apart the conditions of one line. */
  site: z.number(),
  when: z.boolean(),
  isReached: z.boolean(),
})

/** What the search of an app covered. */
export const reachSchema = z.object({
  /** By target, the fields that the witness read. */
  watched: z.record(z.string(), z.array(z.string())),
  /** What that kind of witness cannot see. */
  unseen: z.array(z.string()),
  /** The tools that were taken to only read, so that no write of theirs had to be seen. */
  readers: z.array(z.string()),
  branches: z.array(branchSchema),
  /** What the calls were held to, a line for each rule. */
  rules: z.array(z.string()).optional(),
  /** The targets that were written and have no rule, so that any write to the user's own rows was accepted. */
  unruled: z.array(z.string()).optional(),
  /** Each kind of write that a tool was seen to make, with the fields that its updates changed. */
  writes: z
    .array(
      z.object({ tool: z.string(), target: z.string(), operation: z.string(), fields: z.array(z.string()) }),
    )
    .optional(),
})

/** What became of switching off one check of a guard. */
export const mutantSchema = z.object({
  at: z.string(),
  /** `backed-up` is for a call that fails without it too, and `unjudged` for one that gets through and breaks no rule. */
  result: z.enum(['caught', 'backed-up', 'unjudged', 'unknown']),
  shown: z.string().optional(),
  sequence: z.array(z.string()).optional(),
})

export type Branch = z.infer<typeof branchSchema>
export type Reach = z.infer<typeof reachSchema>
export type Mutant = z.infer<typeof mutantSchema>

/** What several searches of one app covered together. */
export function joinedReach(all: readonly Reach[]): Reach {
  const targets = groupBy(
    all.flatMap(({ watched }) => Object.entries(watched)),
    ([target]) => target,
  )
  const branches = groupBy(
    all.flatMap((one) => one.branches),
    ({ site, when }) => `${site} ${when}`,
  )
  return {
    watched: Object.fromEntries(
      [...targets].map(([target, same]) => [target, unique(same.flatMap(([, fields]) => fields))]),
    ),
    unseen: unique(all.flatMap(({ unseen }) => unseen)),
    readers: unique(all.flatMap(({ readers }) => readers)),
    branches: [...branches.values()].map((same) => same.find(({ isReached }) => isReached) ?? same[0]),
    rules: unique(all.flatMap(({ rules = [] }) => rules)),
    unruled: unique(all.flatMap(({ unruled = [] }) => unruled)),
    writes: uniqueBy(
      all.flatMap(({ writes = [] }) => writes),
      (write) => JSON.stringify(write),
    ),
  }
}
