import Database from 'libsql'
import pg from 'pg'
import { REFERENCE_TABLES } from '../../dist/adapter.js'

const TYPES = { integer: 'integer', number: 'double precision', boolean: 'boolean' }
/** The tables that share the rows: two that the run writes, and one that the adapter does not declare. */
const SHARES = { contacts: 0.5, notes: 0.2, 'hr.employee': 0.2, companies: 0.1 }

/** Runs SQL on a Postgres URL or a SQLite file, with `$1` for a parameter. */
export async function connect(location) {
  if (location.startsWith('postgres:')) {
    const pool = new pg.Pool({ connectionString: location })
    return { query: async (sql, values) => (await pool.query(sql, values)).rows, close: () => pool.end() }
  }
  const db = new Database(location)
  // Waiting for the disk would add the same time to every size, and flatter the ratio.
  db.exec('PRAGMA busy_timeout = 5000; PRAGMA synchronous = OFF')
  async function query(sql, values = []) {
    const statement = db.prepare(sql.replaceAll('$', '?'))
    const bound = values.map((value) => (typeof value === 'boolean' ? Number(value) : value))
    return /^(SELECT|PRAGMA)/.test(sql) ? statement.all(bound) : statement.run(bound)
  }
  return { query, close: () => db.close() }
}

/** Makes the reference CRM's tables, with an index on each name so that the adapter's own look-ups stay quick. */
export async function seed({ query }, rows) {
  for (const [table, { fields }] of Object.entries(REFERENCE_TABLES)) {
    const columns = Object.entries(fields).map(([name, { type }]) => `${name} ${TYPES[type] ?? 'text'}`)
    const [label, second] = Object.keys(fields)
    const count = Math.round(rows * (SHARES[table] ?? 0))
    const text = fields[second].type === 'text' ? `'A line of ordinary length about record ' || i` : 'i'
    await query(`CREATE TABLE "${table}" (id text PRIMARY KEY, ${columns})`)
    await query(`CREATE INDEX "${table} by name" ON "${table}" (${label})`)
    await query(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})
      INSERT INTO "${table}" (id, ${label}, ${second}) SELECT 'old-' || i, 'Record ' || i, ${text} FROM n WHERE i <= ${count}`)
  }
}

/** With `isStray`, each update also raises the salary in an old row. */
export function backendOn({ query }, isStray) {
  const equal = (data, from) => Object.keys(data).map((name, i) => `${name} = $${i + from}`)
  async function find(table, match, limit) {
    const where = ['1 = 1', ...equal(match, 1)].join(' AND ')
    const rows = await query(`SELECT * FROM "${table}" WHERE ${where} LIMIT ${limit}`, Object.values(match))
    return rows.map((row) => (row.subscribed == null ? row : { ...row, subscribed: Boolean(row.subscribed) }))
  }
  return {
    find,
    newId: () => crypto.randomUUID(),
    get: async (table, id) => (await find(table, { id }, 1))[0],
    async insert(table, data, id) {
      const names = ['id', ...Object.keys(data)]
      const marks = names.map((_, i) => `$${i + 1}`)
      await query(`INSERT INTO "${table}" (${names}) VALUES (${marks})`, [id, ...Object.values(data)])
      return id
    },
    async update(table, id, patch) {
      await query(`UPDATE "${table}" SET ${equal(patch, 2)} WHERE id = $1`, [id, ...Object.values(patch)])
      if (isStray) await query(`UPDATE "hr.employee" SET salary = salary + 1 WHERE id = 'old-2'`)
    },
    remove: (table, id) => query(`DELETE FROM "${table}" WHERE id = $1`, [id]),
  }
}
