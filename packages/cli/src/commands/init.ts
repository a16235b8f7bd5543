import { constants, copyFileSync, existsSync, mkdirSync, readdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { own, readText, tryParseJson, UsageError } from '@nil-bench/base'
import { packagePath } from '@nil-bench/vitest/settings'
import type { Command } from '../command.ts'

const CONFIG = 'vitest.config.mts'
const WORKFLOW = '.github/workflows/nil-bench.yml'
const RUN = 'npx vitest run --project safety'

interface Setup {
  /** By path, the file in examples/ to copy there. */
  files: Record<string, string>
  next: string
}

const SETUPS = {
  app: {
    files: { [CONFIG]: 'starter-app/vitest.config.mts', [WORKFLOW]: 'starter-app/workflow.yml' },
    next: `call safetyApp() in a file named *.nil.ts, then ${RUN}`,
  },
  gate: {
    files: { [CONFIG]: 'starter-gate/vitest.config.mts', [WORKFLOW]: 'starter-app/workflow.yml' },
    next: `set \`gates\` in the config, then ${RUN}`,
  },
  adapter: {
    files: { [CONFIG]: 'starter/vitest.config.mts', [WORKFLOW]: 'starter/workflow.yml' },
    next: `set \`adapter\` in the config, then ${RUN} --project conformance --project edge`,
  },
} satisfies Record<string, Setup>

function usesAiSdk(): boolean {
  const { dependencies, devDependencies } = Object(
    existsSync('package.json') && tryParseJson(readText('package.json')),
  )
  return 'ai' in { ...dependencies, ...devDependencies }
}

function setupFor(subject: string | undefined): Setup {
  if (subject === undefined) {
    const files = usesAiSdk()
      ? { ...SETUPS.app.files, 'app.nil.mts': 'starter-app/app.nil.mts' }
      : { ...SETUPS.adapter.files, 'safety.nil.mts': 'starter/safety.nil.mts' }
    return { files, next: RUN }
  }
  const setup = own<Setup>(SETUPS, subject)
  if (!setup) throw new UsageError('--for takes app, gate or adapter.')
  return setup
}

export const initCommand: Command = {
  summary: 'Write a vitest config, a bench file and a GitHub workflow here. Nothing is overwritten.',
  usage: 'init [options]',
  flags: {
    for: {
      value: '<what>',
      help: 'app, gate or adapter: write only the config and the workflow that test it',
    },
  },
  notes: `Without --for, there is a sample bench file too. In a project that depends on the AI SDK (\`ai\`), it tests
a tool set with safetyApp. In any other, it holds one case, and the workflow also tests an adapter.`,
  example: 'nil-bench init && vitest run --project safety',
  async run({ text }) {
    const { files, next } = setupFor(text('for'))
    // A second config file would shadow the existing one, so do not create it.
    const config = readdirSync('.').find((name) => /^vite(st)?\.config\.[cm]?[jt]s$/.test(name))
    for (const [path, template] of Object.entries(files)) {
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
    console.log(`\nNext: ${next}. Add reports/latest to .gitignore.`)
    return undefined
  },
}
