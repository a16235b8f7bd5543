import { execFile } from 'node:child_process'
import { createRequire } from 'node:module'
import { lazy, UsageError } from '@nil-bench/base'
import type { Accepted, Stamp } from '@nil-bench/core'
import { readBaseline } from '@nil-bench/report'
import { inject, vi } from 'vitest'
import { codeIn, PLUGIN_NAME, type WorkerConfig } from '../seam.ts'
import { resolveSettings, type Settings } from '../settings/index.ts'
import type { NilBenchOptions } from '../settings/options.ts'

/** Vite takes plugins in nested lists and promises. */
async function pluginsIn(option: unknown): Promise<{ name?: string; api?: { options?: NilBenchOptions } }[]> {
  const value = await option
  return Array.isArray(value) ? (await Promise.all(value.map(pluginsIn))).flat() : [Object(value)]
}

async function optionsFromConfig({ configFile, mode, code }: WorkerConfig): Promise<NilBenchOptions> {
  if (!configFile) {
    throw new UsageError(
      'Options that hold code must be in a vitest config file, from which each worker imports them.',
    )
  }
  const exported = await (await vi.importActual<{ default: unknown }>(configFile)).default
  const config = typeof exported === 'function' ? await exported({ command: 'serve', mode }) : exported
  const plugins = await pluginsIn(Object(config).plugins)
  const options = plugins.find(({ name }) => name === PLUGIN_NAME)?.api?.options
  if (!options)
    throw new UsageError('Options that hold code need nilBench() to be called from the vitest config file.')
  if (codeIn(options).join() !== code.join())
    throw new UsageError(
      `The config file gives ${code.join(', ')} to vitest, and ${codeIn(options).join(', ') || 'no code'} to a worker. Choose options by the mode or by variables, which both see.`,
    )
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
