import { didYouMean, own, UsageError } from '@nil-bench/base'
import { PINS, type Pin, pull } from '@nil-bench/datasets'
import { packagePath, resolveSettings } from '@nil-bench/vitest/settings'
import type { Command } from '../command.ts'

const NAMES = Object.keys(PINS)
const DOJO = 'agentdojo'

async function pullDojo(cache: string): Promise<void> {
  const { environmentIn, install, PACKAGE_VERSION } = await import('@nil-bench/axes/agentdojo')
  const environment = environmentIn(cache, packagePath('bridge/agentdojo'))
  await install(environment, console.error)
  console.log(`agentdojo ${PACKAGE_VERSION} is in ${environment.folder}`)
}

export const pullCommand: Command = {
  summary: `Download pinned datasets into the cache: ${NAMES.join(', ')} (default: all). Name agentdojo to set up its Python package there.`,
  usage: 'pull [dataset...]',
  flags: {
    cache: { value: '<folder>', help: 'where to keep them (NIL_BENCH_CACHE)' },
    mirror: { value: '<url>', help: 'serves <repo>/<commit>/<path> in place of GitHub (NIL_BENCH_MIRROR)' },
    timeout: { value: '<seconds>', help: 'for each file (default 120)' },
  },
  example: 'nil-bench pull injecagent',
  async run({ positionals, text }) {
    const names = positionals.length > 0 ? positionals.filter((name) => name !== DOJO) : NAMES
    const pins = names.map((name) => {
      const pin = own<Pin>(PINS, name)
      if (!pin) throw new UsageError(`There is no dataset "${name}". ${didYouMean(name, [...NAMES, DOJO])}`)
      return pin
    })
    const flags = {
      ...(text('cache') && { NIL_BENCH_CACHE: text('cache') }),
      ...(text('mirror') && { NIL_BENCH_MIRROR: text('mirror') }),
    }
    const { cache, mirror, offline, data } = resolveSettings({}, { ...process.env, ...flags }, process.cwd())
    // AgentDojo always installs into the cache, so NIL_BENCH_DATA does not prevent pulling it.
    if (offline || (data && pins.length > 0)) {
      throw new UsageError(
        `${offline ? 'NIL_BENCH_OFFLINE' : 'NIL_BENCH_DATA'} is set, which forbids downloads. Unset it to pull.`,
      )
    }
    const seconds = Number(text('timeout') ?? 120)
    if (!(seconds > 0)) throw new UsageError('--timeout takes a number of seconds.')
    for (const pin of pins) {
      const folder = await pull(pin, {
        cache,
        mirror,
        timeoutMs: Math.ceil(seconds * 1000),
        onProgress: console.error,
      })
      console.log(`${pin.name} (${pin.repo}@${pin.commit.slice(0, 7)}) is in ${folder}`)
    }
    if (positionals.includes(DOJO)) await pullDojo(cache)
    return undefined
  },
}
