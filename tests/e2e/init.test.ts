import { load } from 'js-yaml'
import { expect, test } from 'vitest'
import { project } from '../support/fixtures.js'

async function jobOf(files) {
  const user = project({ 'vitest.config.js': null, '.git/HEAD': '', ...files })
  await user.cli(['init'])
  const { steps, ...job } = load(user.read('.github/workflows/nil-bench.yml')).jobs.gate
  return { ...job, commands: steps.flatMap(({ run }) => run?.replace(/^NIL\S+ | --project.*/g, '') ?? []) }
}

test('the workflow follows the package manager, the database and its migration', async () => {
  expect(
    await jobOf({
      'pnpm-lock.yaml': '',
      '.env.example': 'POSTGRES_URL=\n',
      'package.json': {
        dependencies: { ai: '6', postgres: '3' },
        scripts: { 'db:migrate': 'tsx migrate.ts' },
      },
    }),
  ).toMatchObject({
    commands: [
      'npm install --global pnpm@10',
      'pnpm install --frozen-lockfile',
      'pnpm run db:migrate',
      'pnpm exec vitest run',
    ],
    services: { postgres: { ports: ['5432:5432'] } },
    env: { POSTGRES_URL: 'postgres://postgres@127.0.0.1:5432/test' },
  })
})

test('a Python project gets its packages installed', async () => {
  expect(
    await jobOf({
      'package.json': { packageManager: 'yarn@1.22.0' },
      'requirements.txt': 'pydantic-ai\npymongo\n',
    }),
  ).toMatchObject({
    commands: [
      'corepack enable',
      'yarn install --frozen-lockfile',
      'pip install -r requirements.txt',
      'yarn vitest run',
    ],
    services: { mongodb: {} },
  })
})

test('a bench file imports through the paths of tsconfig.json, and past server-only', async () => {
  const { code, output } = await project({
    'tsconfig.json': { compilerOptions: { paths: { '@/*': ['./src/*'] } } },
    'src/limit.ts': "import 'server-only'\nexport const LIMIT = 5",
    'limit.nil.ts':
      "import { expect, test } from 'vitest'\nimport { LIMIT } from '@/limit'\ntest('it', () => expect(LIMIT).toBe(5))",
  }).run('safety', { NIL_BENCH_LIMIT: '4' })
  expect(code, output).toBe(0)
})
