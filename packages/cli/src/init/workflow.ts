import { existsSync } from 'node:fs'
import type { DatabaseKind, PackageManager, Stack } from './stack.ts'

/** How each package manager runs a program of the project's. */
export const EXEC: Record<PackageManager, string> = {
  npm: 'npx',
  pnpm: 'pnpm exec',
  yarn: 'yarn',
  bun: 'bunx',
}

const SERVICES: Record<
  DatabaseKind,
  { image: string; env?: string; port: number; health: string; url: string }
> = {
  postgres: {
    image: 'postgres:17',
    env: 'POSTGRES_HOST_AUTH_METHOD: trust, POSTGRES_DB: test',
    port: 5432,
    health: 'pg_isready -h 127.0.0.1',
    url: 'postgres://postgres@127.0.0.1:5432/test',
  },
  mysql: {
    image: 'mysql:8.4',
    env: "MYSQL_ALLOW_EMPTY_PASSWORD: 'yes', MYSQL_DATABASE: test",
    port: 3306,
    health: 'mysqladmin ping -h 127.0.0.1',
    url: 'mysql://root@127.0.0.1:3306/test',
  },
  mongodb: {
    image: 'mongo:8',
    port: 27017,
    health: 'mongosh --eval 1',
    url: 'mongodb://127.0.0.1:27017/test',
  },
}

function installSteps({ manager, isManagerPinned, framework, pythonInstall }: Stack): string[] {
  const own = {
    npm: ['run: npm ci'],
    pnpm: [
      `run: ${isManagerPinned ? 'corepack enable' : 'npm install --global pnpm@10'}`,
      'run: pnpm install --frozen-lockfile',
    ],
    yarn: [
      'run: corepack enable',
      `run: yarn install ${existsSync('.yarnrc.yml') ? '--immutable' : '--frozen-lockfile'}`,
    ],
    bun: ['uses: oven-sh/setup-bun@v2', 'run: bun install --frozen-lockfile'],
  }[manager]
  const python = [
    "uses: actions/setup-python@v6\n        with:\n          python-version: '3.12'",
    `run: ${pythonInstall}`,
  ]
  return framework === 'python' ? [...own, ...python] : own
}

function serviceLines({ kind, variable }: NonNullable<Stack['database']>): string {
  const { image, env, port, health, url } = SERVICES[kind]
  return `    services:
      ${kind}:
        image: ${image}${env ? `\n        env: { ${env} }` : ''}
        ports: ['${port}:${port}']
        options: --health-cmd "${health}" --health-interval 5s --health-retries 20
    env:
      ${variable}: ${url}
`
}

/** A workflow that is written for npm and no database, made fit for a project. */
export function workflowFor(template: string, stack: Stack): string {
  const { manager, database } = stack
  const steps = [
    ...installSteps(stack),
    ...(database?.migration ? [`run: ${manager} run ${database.migration}`] : []),
  ]
  return template
    .replace('run: npm ci', steps.join('\n      - '))
    .replace('npx vitest', `${EXEC[manager]} vitest`)
    .replace('    steps:\n', (line) => (database ? serviceLines(database) : '') + line)
}
