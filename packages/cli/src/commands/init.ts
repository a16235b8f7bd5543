import { constants, copyFileSync, existsSync, mkdirSync, readdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { readText, tryParseJson } from '@nil-bench/base'
import { packagePath } from '@nil-bench/vitest/settings'
import type { Command } from '../command.ts'

const CONFIG = 'vitest.config.mts'
const WORKFLOW = '.github/workflows/nil-bench.yml'
const FOR_AN_ADAPTER = {
  [CONFIG]: 'starter/vitest.config.mts',
  'safety.nil.mts': 'starter/safety.nil.mts',
  [WORKFLOW]: 'starter/workflow.yml',
}
const FOR_AN_APP = {
  [CONFIG]: 'starter-app/vitest.config.mts',
  'app.nil.mts': 'starter-app/app.nil.mts',
  [WORKFLOW]: 'starter-app/workflow.yml',
}

function usesAiSdk(): boolean {
  const { dependencies, devDependencies } = Object(
    existsSync('package.json') && tryParseJson(readText('package.json')),
  )
  return 'ai' in { ...dependencies, ...devDependencies }
}

export const initCommand: Command = {
  summary: 'Write a vitest config, a bench file and a GitHub workflow here. Nothing is overwritten.',
  usage: 'init',
  flags: {},
  notes: 'In a project that depends on the AI SDK (`ai`), the bench file tests a tool set with safetyApp.',
  example: 'nil-bench init && vitest run --project safety',
  async run() {
    // A second config file would shadow the existing one, so do not create it.
    const config = readdirSync('.').find((name) => /^vite(st)?\.config\.[cm]?[jt]s$/.test(name))
    for (const [path, template] of Object.entries(usesAiSdk() ? FOR_AN_APP : FOR_AN_ADAPTER)) {
      if (path === CONFIG && config) {
        console.log(
          `kept    ${config}; see that it has \`plugins: [nilBench()]\`, with \`import { nilBench } from 'nil-bench'\``,
        )
      } else if (existsSync(path)) console.log(`kept    ${path}`)
      else {
        mkdirSync(dirname(path), { recursive: true })
        copyFileSync(packagePath('examples', template), path, constants.COPYFILE_EXCL)
        console.log(`created ${path}`)
      }
    }
    console.log('\nNext: npx vitest run --project safety. Add reports/latest to .gitignore.')
    return undefined
  },
}
