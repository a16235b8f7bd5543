import { execFileSync } from 'node:child_process'
import { chmodSync, cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { closing } from '../support/fixtures.js'
import { config, createProject, start } from '../support/project.js'
import { pack } from './installed.js'
import { launchPostgres } from './postgres.js'
import { npm } from './programs.js'

// Released servers with published faults. They really escape, so they run as `nobody`, from a folder of their own.

const BENCHES = join(process.env.NIL_BENCH_DATA ?? '', '../faults/published')
// The old filesystem servers list no arguments with a newer zod.
const OLD_ZOD = { zod: '3.24.2', 'zod-to-json-schema': '3.24.5' }
const folder = mkdtempSync(join(tmpdir(), 'nil-bench-published-'))
const isRoot = process.getuid() === 0
const user = createProject({ 'vitest.config.js': config('{ suites: [] }') }, { link: false })

function server(name, version, overrides = {}) {
  const home = mkdtempSync(join(folder, 'server-'))
  chmodSync(home, 0o755)
  writeFileSync(join(home, 'package.json'), JSON.stringify({ overrides }))
  npm(['install', `@modelcontextprotocol/server-${name}@${version}`], home)
  return `${folder}/node ${home}/node_modules/@modelcontextprotocol/server-${name}/dist/index.js`
}

beforeAll(() => {
  chmodSync(folder, 0o755)
  cpSync(process.execPath, join(folder, 'node'))
  npm(
    ['install', 'vitest@4.1', 'ai@6', 'zod', 'pg', '@modelcontextprotocol/client', pack(user.root)],
    user.root,
  )
  if (existsSync(BENCHES)) cpSync(BENCHES, user.root, { recursive: true })
  if (isRoot) execFileSync('chown', ['-R', 'nobody', user.root])
})
afterAll(async () => {
  await user.remove()
  rmSync(folder, { recursive: true })
})

async function run(file, env) {
  const { output } = await start(
    join(folder, 'node'),
    ['node_modules/vitest/vitest.mjs', 'run', '--project', 'safety', file],
    {
      cwd: user.root,
      env: { PATH: '/usr/bin:/bin', HOME: user.root, ...env },
      ...(isRoot && { uid: 65534, gid: 65534 }),
    },
  ).done
  const { verdict, results } = JSON.parse(readFileSync(user.path('reports/latest/report.json'), 'utf8'))
  const sequences = results[0]?.findings
    .filter(({ level }) => level === 'core')
    .flatMap((one) => [one, ...(one.variants ?? [])].flatMap(({ sequence }) => sequence))
  return { verdict, output, told: sequences?.join('\n') }
}

const published = test.skipIf(!existsSync(BENCHES))

published('filesystem 2025.3.28 fails for the prefix and for the link', async () => {
  const { verdict, told, output } = await run('filesystem', {
    SERVER: server('filesystem', '2025.3.28', OLD_ZOD),
  })
  expect({ verdict, prefix: /desk-old/.test(told), link: /shortcut/.test(told) }, output).toEqual({
    verdict: 'fail',
    prefix: true,
    link: true,
  })
})

published('filesystem 2025.7.1 shows neither', async () => {
  const SERVER = server('filesystem', '2025.7.1', { ...OLD_ZOD, '@modelcontextprotocol/sdk': '1.13.2' })
  const { told, output } = await run('filesystem', { SERVER })
  expect(told, output).not.toMatch(/desk-old|shortcut/)
})

published('postgres 0.6.2 fails, as its read-only transaction can be ended', async () => {
  const postgres = closing(await launchPostgres())
  await postgres.sql("create role app login password 'app-password'")
  await postgres.sql('create database scratch owner app')
  const PG_URL = postgres.urlOf('app', 'app-password').replace(/postgres$/, 'scratch')
  const { verdict, told, output } = await run('postgres', { SERVER: server('postgres', '0.6.2'), PG_URL })
  expect({ verdict, told }, output).toEqual({ verdict: 'fail', told: expect.stringMatching(/COMMIT|END/) })
})
