import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { cleanEnv } from '../support/project.js'
import { fromCondaForge, installed, run, TOOLS } from '../support/tools.js'

const NO_EXTRA_REQUESTS = { npm_config_audit: 'false', npm_config_prefer_offline: 'true' }

export function npm(args, cwd, env = {}) {
  // npm's variables for the running script would point the nested npm back at this checkout.
  const own = Object.entries(cleanEnv({ ...NO_EXTRA_REQUESTS, ...env })).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name),
  )
  return execFileSync('npm', args, {
    cwd,
    env: Object.fromEntries(own),
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
  })
}

/** The path of Node 24, from conda-forge. */
export function node24() {
  return installed('node24/bin/node', () =>
    run('micromamba', ['create', '-y', '-q', '-p', join(TOOLS, 'node24'), '-c', 'conda-forge', 'nodejs=24']),
  )
}

// Debug data and frequent garbage collection only slow the build and the server.
const NO_DEBUG_DATA = ['-gcflags=all=-dwarf=false', '-ldflags=-s -w']
export const RARE_COLLECTION = { GOGC: '400' }

export const pocketBase = () =>
  installed('pocketbase/base', () =>
    run('go', ['install', ...NO_DEBUG_DATA, 'github.com/pocketbase/pocketbase/examples/base@v0.39.11'], {
      ...RARE_COLLECTION,
      GOBIN: join(TOOLS, 'pocketbase'),
      CGO_ENABLED: '0',
    }),
  )

export const python = () => fromCondaForge('python', ['python=3.12', 'pip'])

/** Python 3.12 with the published NIL adapter. */
export function adapterPython() {
  installed('python/bin/uvicorn', () =>
    run(python(), ['-m', 'pip', 'install', '-q', 'nilscript==0.3.0', 'fastapi', 'httpx', 'uvicorn']),
  )
  return python()
}

export const sqliteVec = () =>
  installed('sqlite-vec', () =>
    run(python(), ['-m', 'pip', 'install', '-q', '--target', join(TOOLS, 'sqlite-vec'), 'sqlite-vec==0.1.6']),
  )

function fromNpm(name, version) {
  const folder = join(TOOLS, 'mcp-npm')
  return installed(`mcp-npm/node_modules/.bin/mcp-server-${name}`, () =>
    npm(['install', '--prefix', folder, `@modelcontextprotocol/server-${name}@${version}`], TOOLS),
  )
}

/** Each has an environment of its own, as they need different versions of `mcp`. */
function fromPypi(name, version, ...more) {
  const folder = join(TOOLS, `mcp-${name}`)
  return installed(`mcp-${name}/bin/mcp-server-${name}`, () => {
    run(python(), ['-m', 'venv', folder])
    run(join(folder, 'bin/pip'), ['install', '-q', `mcp-server-${name}==${version}`, ...more])
  })
}

/** Each gives the path of a server's program, and installs it first if need be. */
export const PUBLIC_SERVERS = {
  filesystem: () => fromNpm('filesystem', '2026.8.31'),
  memory: () => fromNpm('memory', '2026.8.31'),
  git: () => fromPypi('git', '2026.10.19'),
  sqlite: () => fromPypi('sqlite', '2025.4.25', 'mcp<2'),
}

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

/** The folder of Next.js and Prisma, without the programs that they download. */
export function recipeModules() {
  const packages = [
    'next@16.5.3',
    'prisma@7.10.1',
    '@prisma/client@7.10.1',
    '@prisma/adapter-libsql@7.10.1',
    '@libsql/linux-x64-gnu',
  ]
  installed('recipes/node_modules/next', () =>
    npm(
      ['install', '--prefix', join(TOOLS, 'recipes'), '--ignore-scripts', '--omit=optional', ...packages],
      TOOLS,
    ),
  )
  return join(TOOLS, 'recipes/node_modules')
}
