import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { own, readText, UsageError } from '@nil-bench/base'
import { packagePath } from '@nil-bench/vitest/settings'
import type { Command } from '../command.ts'
import { benchFor, configFor } from '../init/samples.ts'
import { type Stack, stackHere } from '../init/stack.ts'
import { EXEC, workflowFor } from '../init/workflow.ts'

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

function samplesFor({ framework }: Stack): Setup['files'] {
  if (!framework) return { ...SETUPS.adapter.files, 'safety.nil.mts': 'starter/safety.nil.mts' }
  return framework === 'python'
    ? {
        ...SETUPS.app.files,
        'app.nil.mts': 'starter-python/app.nil.mts',
        'nil_app.py': 'starter-python/nil_app.py',
      }
    : { ...SETUPS.app.files, 'app.nil.mts': 'starter-app/app.nil.mts' }
}

function setupFor(subject: string | undefined, stack: Stack): Setup {
  if (subject === undefined) return { files: samplesFor(stack), next: RUN }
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
  notes: `It follows the project's package manager, agent framework and database. Without --for, there is a sample bench
file too. With no framework that it knows, that holds one case, and the workflow also tests an adapter.`,
  example: 'nil-bench init && vitest run --project safety',
  async run({ text }) {
    const stack = stackHere()
    const { files, next } = setupFor(text('for'), stack)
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
        const fit = path === WORKFLOW ? workflowFor : path === CONFIG ? configFor : benchFor
        writeFileSync(path, fit(readText(packagePath('examples', template)), stack), { flag: 'wx' })
        console.log(`created ${path}`)
      }
    }
    console.log(`\nNext: ${next.replace('npx', EXEC[stack.manager])}. Add reports/latest to .gitignore.`)
    return undefined
  },
}
