import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import {
  type Bench,
  copiesFolder,
  copyPath,
  keptAt,
  RESTORE_VARIABLE,
  RESULT_VARIABLE,
  readCopy,
} from '@nil-bench/app/restore'
import { printable, UsageError } from '@nil-bench/base'
import { defaultCache } from '@nil-bench/vitest/settings'
import type { Command } from '../command.ts'
import { runBenches } from '../run-benches.ts'

/** Has the bench file open its app, which gives the database's password or handle. No tool is called. */
function restoreThroughBench(name: string, cache: string, { root, file, config }: Bench): string {
  const args = [...(config ? ['--config', config] : []), ...(file ? [file] : [])]
  const resultIn = (scratch: string) => join(scratch, 'result')
  return runBenches(
    root,
    args,
    (scratch) => ({ [RESTORE_VARIABLE]: name, [RESULT_VARIABLE]: resultIn(scratch), NIL_BENCH_CACHE: cache }),
    (scratch) => {
      if (existsSync(resultIn(scratch))) return readFileSync(resultIn(scratch), 'utf8')
      throw new UsageError(
        `The database is opened through ${file}, which did not open it. Run this with the variables that the bench file needs, or for PostgreSQL set PGPASSWORD.`,
      )
    },
  )
}

export const restoreCommand: Command = {
  summary: 'Put back a database that a killed run left changed.',
  usage: 'restore <copy> [options]',
  flags: { cache: { value: '<folder>', help: 'the cache that holds the copy (NIL_BENCH_CACHE)' } },
  notes: 'The next run gives this command. What the database holds now is saved first.',
  example: 'nil-bench restore 3fa85f64',
  async run({ positionals: [name = ''], text }) {
    const cache = resolve(text('cache') ?? (process.env.NIL_BENCH_CACHE || defaultCache(process.env)))
    const folder = copiesFolder(cache)
    const copies = (existsSync(folder) ? readdirSync(folder) : []).flatMap(
      (file) => /^([\da-f]+(?:-\d+)?)\.jsonl$/.exec(file)?.[1] ?? [],
    )
    if (!copies.includes(name))
      throw new UsageError(
        printable(
          `${folder} has no copy "${name}". ${copies.length > 0 ? `Name one of these: ${copies.join(', ')}` : 'It holds none, so there is nothing to restore.'}`,
        ),
      )
    const path = copyPath(folder, name)
    const { place, needsPassword, bench } = readCopy(path)
    let told: string | undefined
    const hasPassword = place.kind === 'postgres' && process.env.PGPASSWORD
    if (place.kind === 'pglite' || (needsPassword && !hasPassword))
      told = restoreThroughBench(name, cache, bench)
    else {
      const keeper = (await keptAt(place, folder, bench)).process
      await keeper?.call('lock')
      told = await keeper?.restore(name).finally(keeper.stop)
    }
    if (existsSync(path)) throw new UsageError(String(told))
    console.log(told)
    return undefined
  },
}
