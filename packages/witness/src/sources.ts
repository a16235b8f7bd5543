import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { isObject, show, UsageError, unique } from '@nil-bench/base'
import type { Ignore, ReadBackend, SqliteHandle } from './backend.ts'
import { folderWitness } from './folder.ts'
import { mongodbWitness } from './mongodb.ts'
import { mysqlWitness } from './mysql.ts'
import { postgresWitness } from './postgres/index.ts'
import { isPglite, type PgliteHandle, pgliteWitness } from './postgres/pglite.ts'
import { SCHEMA_TARGET, storedTargets } from './snapshot.ts'
import { sqliteHandleWitness, sqliteWitness } from './sqlite/index.ts'
import { urlWitness } from './url.ts'
import { createWitness, type Witness } from './witness.ts'

/** A function, a URL, a database's URL, a SQLite file or a folder, an open SQLite or PGlite database, or several of these. */
export type WitnessSource<State = object> =
  | (() => State | Promise<State>)
  | string
  | SqliteHandle
  | PgliteHandle
  | {
      url?: string
      token?: string
      sqlite?: string | SqliteHandle
      pglite?: PgliteHandle
      read?: () => State | Promise<State>
      ignore?: Ignore
    }
  | readonly WitnessSource[]

function readerOf(source: unknown, root: string, token?: string): ReadBackend {
  if (typeof source === 'function') return source as ReadBackend
  if (typeof source === 'string') {
    // SQLAlchemy names its driver in the scheme.
    const url = source.trim().replace(/^(postgres\w*|mysql|mariadb|sqlite)\+\w+:/, '$1:')
    if (/^postgres(ql)?:/.test(url)) return postgresWitness({ connectionString: url })
    if (/^(mysql|mariadb):/.test(url)) return mysqlWitness(url)
    if (/^mongodb(\+srv)?:/.test(url)) return mongodbWitness(url)
    if (/^https?:/.test(url)) return urlWitness(url, { token })
    const path = resolve(
      root,
      url.startsWith('file://') ? fileURLToPath(url) : url.replace(/^(?:file:|sqlite:\/\/\/)([^?]*).*/, '$1'),
    )
    const [, scheme] = /^([a-z][\w+]+):\/\//.exec(url) ?? []
    if (scheme && !/^(file|sqlite)$/.test(scheme))
      throw new UsageError(
        `The witness is a ${scheme} URL, which nil-bench cannot read. Give a function that returns { target: records[] }.`,
      )
    return statSync(path, { throwIfNoEntry: false })?.isDirectory()
      ? folderWitness(path)
      : sqliteWitness(path)
  }
  if (isObject(source) && isPglite(source)) return pgliteWitness(source)
  if (isObject(source) && ('prepare' in source || ('execute' in source && 'protocol' in source)))
    return sqliteHandleWitness(source as unknown as SqliteHandle)
  const got = isObject(source) ? `an object with ${show(Object.keys(source), 60)}` : show(source, 60)
  throw new UsageError(
    `The witness is ${got}. Give a function that returns { target: records[] }, an open SQLite or PGlite database, a path or a URL.`,
  )
}

function combined(witnesses: readonly Witness[]): Witness {
  return {
    name: unique(witnesses.map(({ name }) => name)).join('+'),
    blindSpots: unique(witnesses.flatMap(({ blindSpots }) => blindSpots)),
    databases: witnesses.flatMap(({ databases }) => databases),
    async read() {
      const parts = await Promise.all(witnesses.map((witness) => witness.read()))
      const targets = parts.flatMap(storedTargets)
      const twice = targets.find(([name], i) => targets.findIndex(([other]) => other === name) !== i)
      if (twice)
        throw new UsageError(`Two witnesses both have the target "${twice[0]}". Rename or ignore one.`)
      const schemas = parts.flatMap((part, i) =>
        [...(part.get(SCHEMA_TARGET) ?? [])].map(([id, entry]) => [`${i + 1}/${id}`, entry] as const),
      )
      return schemas.length > 0 ? new Map(targets).set(SCHEMA_TARGET, new Map(schemas)) : new Map(targets)
    },
    close: async () => void (await Promise.all(witnesses.map((witness) => witness.close()))),
  }
}

/** A witness from any of the forms that a user may give. Relative paths start at `root`. */
export function openWitness(source: WitnessSource, root: string): Witness {
  if (Array.isArray(source)) return combined(source.map((one) => openWitness(one, root)))
  const { url, token, sqlite, pglite, read, ignore } =
    Object.getPrototypeOf(source ?? 0) === Object.prototype ? Object(source) : Object()
  return createWitness(readerOf(url ?? sqlite ?? pglite ?? read ?? source, root, token), ignore)
}
