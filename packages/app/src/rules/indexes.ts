import { memoize } from '@nil-bench/base'
import { SCHEMA_TARGET, type Snapshot } from '@nil-bench/witness'

const STORES = [
  'data',
  'idx',
  'content',
  'docsize',
  'config',
  'segments',
  'segdir',
  'stat',
  'node',
  'rowid',
  'parent',
]

const indexesIn = memoize(
  (schema: NonNullable<ReturnType<Snapshot['get']>>) =>
    new Map(
      [...schema.values()]
        .filter(({ sql }) => /^\s*create\s+virtual\s+table\b.*\busing\s+(fts\d|rtree)\b/is.test(String(sql)))
        .flatMap(({ table }) =>
          ['', ...STORES.map((store) => `_${store}`)].map(
            (end) => [`${table}${end}`, String(table)] as const,
          ),
        ),
    ),
)

/** The full-text or spatial index of SQLite that a target is, or holds the insides of. */
export function indexOf(target: string, state: Snapshot): string | undefined {
  const schema = state.get(SCHEMA_TARGET)
  return schema && indexesIn(schema).get(target)
}
