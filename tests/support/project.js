import { spawn } from 'node:child_process'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const REPO = fileURLToPath(new URL('../..', import.meta.url)).replace(/[\\/]$/, '')

const LINKED = [
  'vitest',
  'zod',
  'ai',
  '@ai-sdk',
  'fast-check',
  'libsql',
  'vitest-evals',
  'pg',
  'mysql2',
  'msw',
  'nock',
  'undici',
  'axios',
  'stripe',
]

/** The environment without anything that would change how a nested run behaves. */
export function cleanEnv(extra = {}) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(NIL_BENCH_|VITEST|GITHUB_|FORCE_COLOR|TEST$|NODE_ENV$)|_API_KEY$/.test(name),
  )
  return { ...Object.fromEntries(inherited), NO_COLOR: '1', ...extra }
}

/** Starts a program; `done` gives its exit code and all that it printed. */
export function start(command, args, options) {
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'pipe'], ...options })
  const seen = { stdout: '', stderr: '', output: '' }
  for (const stream of ['stdout', 'stderr']) {
    child[stream]?.setEncoding('utf8').on('data', (text) => {
      seen[stream] += text
      seen.output += text
    })
  }
  const done = new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code, signal) => resolve({ code, signal, ...seen }))
  })
  return { child, seen, done }
}

/** A user's project in a temporary folder, with this checkout linked in as `nil-bench`. */
export function createProject(files = {}, { link = true, nodeFlags = [], execPath = process.execPath } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'nil bench ')))
  const path = (name) => join(root, name)
  const write = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true })
    writeFileSync(
      path(name),
      typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content),
    )
  }
  const defaults = {
    'package.json': { name: 'user-project', private: true, type: 'module' },
    ...(!files['vitest.config.mts'] && { 'vitest.config.js': config() }),
  }
  for (const [name, content] of Object.entries({ ...defaults, ...files }))
    if (content !== null) write(name, content)
  if (link) {
    mkdirSync(path('node_modules'))
    symlinkSync(REPO, path('node_modules/nil-bench'), 'junction')
    for (const name of LINKED)
      symlinkSync(join(REPO, 'node_modules', name), path(`node_modules/${name}`), 'junction')
  }
  const read = (name) => readFileSync(path(name), 'utf8')
  const node = (script, args, env, options) =>
    start(execPath, [...nodeFlags, path(script), ...args], {
      cwd: root,
      env: cleanEnv({ NIL_BENCH_CACHE: path('.cache'), ...env }),
      ...options,
    })
  const startVitest = (args, env, options) => node('node_modules/vitest/vitest.mjs', args, env, options)
  const report = (folder = 'reports/latest') =>
    existsSync(path(`${folder}/report.json`)) ? JSON.parse(read(`${folder}/report.json`)) : undefined
  return {
    root,
    path,
    write,
    read,
    report,
    startVitest,
    startCli: (args, env) => node('node_modules/nil-bench/bin/nil-bench.js', args, env),
    cli: (args, env) => node('node_modules/nil-bench/bin/nil-bench.js', args, env).done,
    /** `vitest run --project <axis>`, with the report that it left. */
    async run(axis, env = {}, args = []) {
      const result = await startVitest(['run', ...(axis ? ['--project', axis] : []), ...args], env).done
      return { ...result, report: report(env.NIL_BENCH_OUT) }
    },
    // A helper process that is ending may still touch a file, and only the promise's retries list the folder again.
    remove: () => rm(root, { recursive: true, force: true, maxRetries: 5 }),
  }
}

/** The source of a vitest config; `options` is source too, so that it can hold functions. */
export function config(options = '', preamble = '') {
  return `import { nilBench } from 'nil-bench'\n${preamble}\nexport default { plugins: [nilBench(${options})] }\n`
}
