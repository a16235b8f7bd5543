import { spawnSync } from 'node:child_process'
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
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

/** Has the bench file open its app, which gives the database's password. No tool is called. */
function restoreThroughBench(name: string, cache: string, { root, file, config }: Bench): string {
  const scratch = mkdtempSync(join(tmpdir(), 'nil-bench-'))
  const result = join(scratch, 'result')
  try {
    const vitest = join(
      dirname(createRequire(join(root, 'package.json')).resolve('vitest/package.json')),
      'vitest.mjs',
    )
    const args = [
      'run',
      '--project',
      'safety',
      ...(config ? ['--config', config] : []),
      ...(file ? [file] : []),
    ]
    const variables = {
      [RESTORE_VARIABLE]: name,
      [RESULT_VARIABLE]: result,
      NIL_BENCH_CACHE: cache,
      NIL_BENCH_OUT: scratch,
    }
    spawnSync(process.execPath, [vitest, ...args], {
      cwd: root,
      env: { ...process.env, ...variables, GITHUB_STEP_SUMMARY: '' },
      stdio: 'ignore',
    })
    if (existsSync(result)) return readFileSync(result, 'utf8')
    throw new UsageError(
      `The database needs a password, and ${file} did not open it. Run this with the variables that the bench file needs, or set PGPASSWORD.`,
    )
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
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
    if (needsPassword && !process.env.PGPASSWORD) told = restoreThroughBench(name, cache, bench)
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
