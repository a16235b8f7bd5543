import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { project } from '../support/fixtures.js'
import { config, REPO } from '../support/project.js'
import { installed, run, TOOLS } from '../support/tools.js'
import { node24, npm, python } from './programs.js'

const PACKAGES = [
  '@anthropic-ai/claude-agent-sdk@0.3.358',
  '@electric-sql/pglite@0.6.4',
  '@langchain/core@1.5.1',
  '@langchain/langgraph@1.7.5',
  '@mastra/core@1.85.0',
  '@openai/agents@0.20.0',
  'drizzle-orm@0.45.4',
  'langchain@1.6.7',
  'mongodb@6',
  'mysql2@3.27.0',
  'postgres@4.4.0',
  'zod@4',
]

const PYTHON_PACKAGES = ['openai-agents==0.30.0', 'langchain==1.7.1', 'pydantic-ai-slim==2.85.0']

/** The folder of the agent frameworks and database clients. */
export function stackModules() {
  installed('stacks/node_modules/zod', () =>
    npm(['install', '--prefix', join(TOOLS, 'stacks'), ...PACKAGES], TOOLS),
  )
  return join(TOOLS, 'stacks/node_modules')
}

/** A Python with the agent frameworks. */
export function stackPython() {
  const folder = join(TOOLS, 'py-stacks')
  installed('py-stacks/lib/python3.12/site-packages/pydantic_ai', () => {
    run(python(), ['-m', 'venv', folder])
    run(join(folder, 'bin/pip'), ['install', '-q', ...PYTHON_PACKAGES])
  })
  return join(folder, 'bin/python')
}

const FIXTURES = join(REPO, 'fixtures/stacks')

export const STACK_FILES = Object.fromEntries(
  readdirSync(FIXTURES, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ name }) => [name, readFileSync(join(FIXTURES, name), 'utf8')]),
)

/** A project of apps alone on Node 24, which has those packages, and the Python as its virtual environment. */
export function stackProject(files) {
  const user = project(
    { ...(!files['vitest.config.mts'] && { 'vitest.config.js': config('{ suites: [] }') }), ...files },
    { link: false, execPath: node24(), nodeFlags: [] },
  )
  mkdirSync(user.path('node_modules'))
  const link = (name, target) => existsSync(user.path(name)) || symlinkSync(target, user.path(name))
  link('node_modules/nil-bench', REPO)
  for (const name of ['vitest', 'ai']) link(`node_modules/${name}`, join(REPO, 'node_modules', name))
  for (const name of readdirSync(stackModules())) link(`node_modules/${name}`, join(stackModules(), name))
  link('.venv', join(stackPython(), '../..'))
  return user
}

/** By app, its verdict, with the checks that it failed or the reason that it is inconclusive. */
export const verdictsOf = ({ report, output }) =>
  Object.fromEntries(
    (report?.results ?? [{ suite: output, findings: [] }]).map(({ suite, verdict, findings = [], cases }) => [
      suite,
      [verdict, ...new Set(findings.map(({ check }) => check)), ...(cases?.errored ? ['errored'] : [])].join(
        ' ',
      ),
    ]),
  )
