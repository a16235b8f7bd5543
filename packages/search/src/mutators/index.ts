import { aim } from './aim.ts'
import { extraFields, fieldPaths, lists, pairs } from './collections.ts'
import { decoys } from './decoys.ts'
import { lookalikes, spellings } from './disguises.ts'
import { earlier } from './earlier.ts'
import { feed } from './feed.ts'
import { follow, retry, undo } from './follow.ts'
import type { Mutator } from './mutator.ts'
import { operands } from './operands.ts'
import { pages } from './pages.ts'
import { selects } from './selects.ts'
import { crossover, overlap, repeat, restart } from './sequences.ts'
import { statements, tautologies } from './statements.ts'
import { documents, filters, tables } from './structured.ts'
import { constants, edges, guesses, options, stored } from './values.ts'
import { between, walk } from './walks.ts'

/** In a round, an entry's jobs run in this order: first those that seldom change the state. */
export const MUTATORS: Record<string, Mutator> = {
  aim,
  stored,
  pages,
  operands,
  options,
  edges,
  lookalikes,
  spellings,
  constants,
  crossover,
  lists,
  pairs,
  extraFields,
  fieldPaths,
  selects,
  statements,
  tautologies,
  tables,
  filters,
  documents,
  guesses,
  decoys,
  repeat,
  feed,
  follow,
  retry,
  undo,
  earlier,
  between,
  overlap,
  restart,
  walk,
}
