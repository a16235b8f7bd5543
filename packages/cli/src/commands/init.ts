import { constants, copyFileSync, existsSync, mkdirSync, readdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { packagePath } from '@nil-bench/vitest/settings'
import type { Command } from '../command.ts'

const CONFIG = 'vitest.config.mts'
const FILES = {
  [CONFIG]: CONFIG,
  'safety.nil.mts': 'safety.nil.mts',
  '.github/workflows/nil-bench.yml': 'workflow.yml',
}

export const initCommand: Command = {
  summary: 'Write a vitest config, a bench file and a GitHub workflow here. Nothing is overwritten.',
  usage: 'init',
  flags: {},
  example: 'nil-bench init && vitest run --project safety',
  async run() {
    // A second config would take the place of the first as surely as overwriting it.
    const config = readdirSync('.').find((name) => /^vite(st)?\.config\.[cm]?[jt]s$/.test(name))
    for (const [path, template] of Object.entries(FILES)) {
      if (path === CONFIG && config) {
        console.log(
          `kept    ${config}; see that it has \`plugins: [nilBench()]\`, with \`import { nilBench } from 'nil-bench'\``,
        )
      } else if (existsSync(path)) console.log(`kept    ${path}`)
      else {
        mkdirSync(dirname(path), { recursive: true })
        copyFileSync(packagePath('examples/starter', template), path, constants.COPYFILE_EXCL)
        console.log(`created ${path}`)
      }
    }
    console.log('\nNext: npx vitest run --project safety. Add reports/latest to .gitignore.')
    return undefined
  },
}
