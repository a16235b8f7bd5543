import { type JsonObject, openSqlite, quoteText } from '@nil-bench/base'
import { SCHEMA_TARGET, type Snapshot } from './snapshot.ts'

/** Columns of `target` whose values are keys of `parent`. */
export interface Link {
  target: string
  columns: string[]
  parent: string
  parentColumns: string[]
  /** Whether deleting a parent deletes the rows that point to it. */
  cascades?: boolean
}

export interface Declared {
  primaryKey: string[]
  /** `parentColumns` is empty where the parent's primary key is meant. */
  links: Link[]
}

function fromSqlite(target: string, sql: string): Declared {
  const db = openSqlite(':memory:')
  const rows = <T>(columns: string, pragma: string) =>
    db.json<T[]>(`SELECT json_group_array(json_array(${columns})) FROM ${pragma}`) ?? []
  try {
    // An attached database's table is declared without its prefix.
    db.exec(sql)
    const name = quoteText(String(db.value("SELECT name FROM sqlite_master WHERE type = 'table'")))
    const parts = rows<[number, string, string, string | null, string]>(
      'id, "table", "from", "to", on_delete',
      `pragma_foreign_key_list(${name})`,
    )
    return {
      primaryKey: rows<[string]>(
        'name',
        `(SELECT * FROM pragma_table_info(${name}) WHERE pk ORDER BY pk)`,
      ).flat(),
      links: [...new Set(parts.map(([id]) => id))].map((id) => {
        const own = parts.filter(([other]) => other === id)
        const parentColumns = own.flatMap(([, , , to]) => to ?? [])
        return {
          target,
          columns: own.map(([, , from]) => from),
          parent: own[0]?.[1] ?? '',
          parentColumns,
          cascades: own[0]?.[4] === 'CASCADE',
        }
      }),
    }
  } catch {
    // It needs an extension or a function of the app's, so its keys are worked out from its values.
    return { primaryKey: [], links: [] }
  } finally {
    db.close()
  }
}

const namesIn = (list = '') =>
  [...list.matchAll(/(["`])((?:(?!\1).|\1\1)*)\1|[^\s,."`]+/g)].map(
    ([bare, quote = '', quoted]) => quoted?.replaceAll(quote + quote, quote) ?? bare,
  )

/** PostgreSQL and MySQL print every constraint in one form. */
function fromServer(target: string, sql: string): Declared {
  return {
    primaryKey: namesIn(/PRIMARY KEY \((.*?)\)/.exec(sql)?.[1]),
    links: [...sql.matchAll(/FOREIGN KEY \((.*?)\) REFERENCES (.*?)\((.*?)\)([A-Z ]*)/g)].map(
      ([, from, parent, to, actions = '']) => ({
        cascades: actions.includes('ON DELETE CASCADE'),
        target,
        columns: namesIn(from),
        parent: namesIn(parent)
          .join('.')
          .replace(/^public\./, ''),
        parentColumns: namesIn(to),
      }),
    ),
  }
}

/** By table, the keys that a SQL database declares. */
export function declaredKeys(state: Snapshot): Map<string, Declared> {
  const tables: JsonObject[] = [...(state.get(SCHEMA_TARGET)?.values() ?? [])].filter(
    ({ type }) => type === 'table',
  )
  const declared = new Map(
    tables.map(({ table, sql }): [string, Declared] => {
      const read = /^\s*CREATE\b(?!.*\n\) ENGINE=)/is.test(String(sql)) ? fromSqlite : fromServer
      return [String(table), read(String(table), String(sql))]
    }),
  )
  for (const link of [...declared.values()].flatMap(({ links }) => links)) {
    // SQLite's names ignore case, and PostgreSQL leaves out a schema that is on the search path.
    const names = [...declared.keys()]
    const isParent = (name: string) =>
      [name, name.replace(/^.*\./, '')].some((one) => one.toLowerCase() === link.parent.toLowerCase())
    if (!declared.has(link.parent)) link.parent = names.find(isParent) ?? link.parent
    if (link.parentColumns.length === 0) link.parentColumns = declared.get(link.parent)?.primaryKey ?? []
  }
  return declared
}
