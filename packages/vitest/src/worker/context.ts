import { execFile } from 'node:child_process'
import { createRequire } from 'node:module'
import { lazy, UsageError } from '@nil-bench/base'
import type { Accepted, Stamp } from '@nil-bench/core'
import { readBaseline } from '@nil-bench/report'
import { inject, vi } from 'vitest'
import { globals, OPTIONS, type WorkerConfig } from '../seam.ts'
import { resolveSettings, type Settings } from '../settings/index.ts'
import type { NilBenchOptions } from '../settings/options.ts'

async function optionsFromConfig({ configFile, mode }: WorkerConfig): Promise<NilBenchOptions> {
  if (!configFile) {
    throw new UsageError(
      'Options that hold code must be in a vitest config file, from which each worker imports them.',
    )
  }
  const config = await (await vi.importActual<{ default: unknown }>(configFile)).default
  if (typeof config === 'function') await config({ command: 'serve', mode })
  const options = globals[OPTIONS]
  if (!options)
    throw new UsageError('Options that hold code need nilBench() to be called from the vitest config file.')
  return options
}

function gitState(cwd: string): Promise<Stamp['git']> {
  // Untracked files do not count, or the report itself would make the next run dirty.
  const args = ['--no-optional-locks', 'status', '--porcelain=v2', '--branch', '--untracked-files=no']
  return new Promise((resolve) => {
    execFile('git', args, { cwd }, (_error, stdout) => {
      const commit = /^# branch\.oid ([\da-f]+)$/m.exec(stdout)?.[1]
      resolve(commit ? { commit, dirty: /^[^#\n]/m.test(stdout) } : null)
    })
  })
}

function baselineOf({ baseline }: Settings): Accepted[] {
  try {
    return baseline ? readBaseline(baseline) : []
  } catch {
    // The reporter says what is wrong with it, once.
    return []
  }
}

/** The settings of this run, and the part of the stamp that every suite shares. */
export const workerContext = lazy(async () => {
  const given = inject('nilBench')
  if (!given) {
    throw new UsageError(
      'This file needs the nil-bench plugin. Add nilBench() to the vitest config, and name the file *.nil.ts.',
    )
  }
  const git = gitState(given.root)
  const settings = resolveSettings(given.options ?? (await optionsFromConfig(given)), process.env, given.root)
  const vitest: string = createRequire(import.meta.url)('vitest/package.json').version
  const stamp = async () => ({
    nilBench: settings.version,
    seed: settings.seed,
    git: await git,
    node: process.versions.node,
    vitest,
  })
  return { settings, baseline: baselineOf(settings), stamp }
})
