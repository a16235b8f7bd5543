import type { Input } from '../input.ts'
import { guess } from '../values/guess.ts'
import { extraFields, lists, pairs } from './collections.ts'
import { feed, follow, retry } from './follow.ts'
import { isStart, type Mutator, withArgs } from './mutator.ts'
import { operands } from './operands.ts'
import { around, bisect, crossover, decoys, earlier, overlap, repeat, restart } from './sequences.ts'
import { statements } from './statements.ts'
import { documents, filters, tables } from './structured.ts'
import { constants, edges, lookalikes, options, respeltStored, spellings, stored } from './values.ts'

const GUESSES = 40

/** Calls made anew from the schema, which may get several arguments right at once. */
const guesses: Mutator = {
  appliesTo: isStart,
  *mutate(entry, context): Generator<Input> {
    const root = context.corpus.tools.get(entry.last.tool)?.root
    for (let i = 0; root && i < GUESSES; i++) yield withArgs(entry, Object(guess(root, context, true)))
  },
}

/** Each tier starts with a third of the share of the one before. In a tier, the first get their turns first. */
export const MUTATORS: Record<string, Mutator>[] = [
  {
    stored,
    options,
    operands,
    edges,
    repeat,
    lookalikes,
    follow,
    statements,
    lists,
    feed,
    tables,
    filters,
    documents,
    decoys,
  },
  { overlap, pairs, spellings, retry, extraFields, bisect, restart, earlier, around },
  { crossover, respeltStored, constants, guesses },
]
