import {
  appendFileSync,
  closeSync,
  existsSync,
  fsyncSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { digest, tryParseJson, validate } from '@nil-bench/base'
import * as z from 'zod'
import type { Dump, RowChange } from './dump.ts'

const placeSchema = z.union([
  z.object({ kind: z.enum(['sqlite', 'pglite']), path: z.string() }),
  z.object({
    kind: z.enum(['postgres', 'mysql', 'mongodb']),
    url: z.string(),
    schemas: z.array(z.string()).readonly().optional(),
  }),
])

/** A database that outlasts a run. */
export type Place = z.output<typeof placeSchema>

const benchSchema = z.object({ root: z.string(), file: z.string().optional(), config: z.string().optional() })

/** The bench file whose app uses a database. It knows the password, which no copy holds. */
export type Bench = z.output<typeof benchSchema>

const headSchema = z.object({
  schema: z.literal(1),
  place: placeSchema,
  needsPassword: z.boolean(),
  bench: benchSchema,
  objects: z.array(
    z.object({ type: z.string(), name: z.string(), table: z.string(), sql: z.string().nullable() }),
  ),
  sequences: z.array(z.tuple([z.string(), z.string()])),
})
const tableSchema = z.tuple([z.string(), z.array(z.string())])

const withoutPassword = (url: string) =>
  url.replace(/(\/\/[^/:]*):[^/]*@/, '$1@').replace(/([?&])password=[^&]*&?/, '$1')

/** A database's name in messages. */
export const nameOf = (place: Place) =>
  'path' in place
    ? place.path
    : withoutPassword(place.url)
        .replace(/\/\/[^/]*@/, '//')
        .replace(/\?.*/, '')

export const idOf = (place: Place) =>
  digest(
    nameOf(place)
      .replace('postgresql:', 'postgres:')
      .replace('//localhost', '//127.0.0.1')
      .replace('mariadb:', 'mysql:')
      .replace(/:(5432|3306|27017)\//, '/'),
  ).slice(0, 8)

export const copyPath = (folder: string, name: string) => join(folder, `${name}.jsonl`)

/** A copy is JSON Lines: a head, and then a line for each table. */
export function readCopy(path: string): z.output<typeof headSchema> & { dump: Dump } {
  const [first = '', ...rest] = readFileSync(path, 'utf8').trimEnd().split('\n')
  const head = validate(headSchema, tryParseJson(first), path)
  const tables = rest.map((line) => validate(tableSchema, JSON.parse(line), path))
  return {
    ...head,
    dump: { schema: head.objects, tables: new Map(tables), sequences: new Map(head.sequences) },
  }
}

/** The saved copy of one database. While it exists, a run has changed the database and not yet put it back. */
export class Copy {
  readonly id: string
  readonly path: string
  readonly #folder: string
  readonly #place: Place
  readonly #bench: Bench

  constructor(folder: string, place: Place, bench: Bench) {
    this.id = idOf(place)
    this.path = copyPath(folder, this.id)
    this.#folder = folder
    this.#place = place
    this.#bench = bench
  }

  get #undonePath(): string {
    return copyPath(this.#folder, `${this.id}-undone`)
  }

  read(): Dump | undefined {
    return existsSync(this.path) ? readCopy(this.path).dump : undefined
  }

  save({ schema: objects, tables, sequences }: Dump, path = this.path): void {
    const given = this.#place
    const place = 'url' in given ? { ...given, url: withoutPassword(given.url) } : given
    const needsPassword = JSON.stringify(place) !== JSON.stringify(given)
    const head = { schema: 1, place, needsPassword, bench: this.#bench, objects, sequences: [...sequences] }
    // Only its owner may read it, as it holds all that the database does.
    const file = openSync(`${path}.tmp`, 'w', 0o600)
    try {
      for (const line of [head, ...tables]) writeFileSync(file, `${JSON.stringify(line)}\n`)
      fsyncSync(file)
    } finally {
      closeSync(file)
    }
    renameSync(`${path}.tmp`, path)
  }

  /** Saves a state under a name of its own, which stops no run. Returns the command that restores it. */
  setAside(dump: Dump): { path: string; command: string } {
    const path = copyPath(this.#folder, `${this.id}-${Date.now()}`)
    this.save(dump, path)
    return { path, command: this.commandFor(path) }
  }

  /** It names the cache, which a config may have moved. */
  commandFor(path: string): string {
    const cache = dirname(this.#folder)
    const quoted = /^[\w./:\\-]+$/.test(cache) ? cache : JSON.stringify(cache)
    return `npx nil-bench restore ${basename(path, '.jsonl')} --cache ${quoted}`
  }

  /** Records the rows that an undo is about to remove, in case some turn out to be somebody else's. */
  noteUndone(changes: readonly RowChange[]): void {
    const lines = changes.flatMap(({ table, added }) =>
      added.map((row) => `${JSON.stringify({ table, row })}\n`),
    )
    if (lines.length > 0) appendFileSync(this.#undonePath, lines.join(''), { mode: 0o600 })
  }

  /** Keeps the record of undone rows past this run, and gives its path. */
  keepUndone(): string | undefined {
    if (!existsSync(this.#undonePath)) return undefined
    const path = copyPath(this.#folder, `${this.id}-undone-${Date.now()}`)
    renameSync(this.#undonePath, path)
    return path
  }

  remove(): void {
    for (const path of [this.path, this.#undonePath]) rmSync(path, { force: true })
  }
}
