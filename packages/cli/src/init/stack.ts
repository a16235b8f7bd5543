import { existsSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { readText, tryParseJson } from '@nil-bench/base'

export type PackageManager = 'npm' | 'pnpm' | 'yarn' | 'bun'
export type Framework = keyof typeof FRAMEWORKS | 'python'
export type DatabaseKind = keyof typeof DATABASES

/** What a project is built on, going by its files. */
export interface Stack {
  manager: PackageManager
  /** Whether package.json names the manager's version. */
  isManagerPinned: boolean
  framework: Framework | undefined
  isNext: boolean
  database: { kind: DatabaseKind; variable: string; migration: string | undefined } | undefined
  /** The command that installs its Python packages. */
  pythonInstall: string
}

const LOCKFILES = {
  'pnpm-lock.yaml': 'pnpm',
  'yarn.lock': 'yarn',
  'bun.lock': 'bun',
  'bun.lockb': 'bun',
  'package-lock.json': 'npm',
} as const

/** The AI SDK comes last, as projects on the others often use its models. */
const FRAMEWORKS = {
  mastra: /^@mastra\/core$/m,
  openai: /^@openai\/agents$/m,
  langchain: /^(@langchain\/\w+|langchain)$/m,
  claude: /^@anthropic-ai\/claude-agent-sdk$/m,
  ai: /^ai$/m,
}

const PYTHON_FRAMEWORKS = /\b(openai-agents|langchain|langgraph|pydantic[-_]ai)\b/i

const DATABASES = {
  postgres:
    /^(pg|postgres|@vercel\/postgres|@neondatabase\/serverless)$|provider\s*=\s*"postgres|\b(psycopg|asyncpg)/m,
  mysql: /^(mysql2?|mariadb)$|provider\s*=\s*"mysql"|\b(pymysql|aiomysql|mysqlclient)\b/im,
  mongodb: /^(mongodb|mongoose)$|provider\s*=\s*"mongodb"|\b(pymongo|motor)\b/m,
}

const textOf = (...paths: string[]) =>
  paths
    .filter(existsSync)
    .map((path) => readText(path))
    .join('\n')

const firstOf = <Name extends string>(patterns: Record<Name, RegExp>, text: string) =>
  (Object.keys(patterns) as Name[]).find((name) => patterns[name].test(text))

/** In a workspace, the lockfile is further up. */
function managerAt(folder: string): Pick<Stack, 'manager' | 'isManagerPinned'> {
  const { packageManager } = Object(tryParseJson(textOf(join(folder, 'package.json'))))
  const named = Object.values(LOCKFILES).find((name) => String(packageManager).startsWith(`${name}@`))
  const manager = named ?? Object.entries(LOCKFILES).find(([file]) => existsSync(join(folder, file)))?.[1]
  const isTop = existsSync(join(folder, '.git')) || dirname(folder) === folder
  return manager || isTop
    ? { manager: manager ?? 'npm', isManagerPinned: named !== undefined }
    : managerAt(dirname(folder))
}

export function stackHere(): Stack {
  const { dependencies, devDependencies, scripts } = Object(tryParseJson(textOf('package.json')))
  const packages = Object.keys({ ...dependencies, ...devDependencies }).join('\n')
  const python = textOf('pyproject.toml', 'requirements.txt')
  const kind = firstOf(DATABASES, [packages, python, textOf('prisma/schema.prisma')].join('\n'))
  const variable = /^((?:DATABASE|DB|POSTGRES|MYSQL|MONGO)\w*_UR[LI])=/m.exec(
    textOf('.env.example', '.env.sample'),
  )?.[1]
  const migration = ['db:migrate', 'migrate', 'db:push'].find((name) => name in Object(scripts))
  return {
    ...managerAt(resolve('.')),
    framework: firstOf(FRAMEWORKS, packages) ?? (PYTHON_FRAMEWORKS.test(python) ? 'python' : undefined),
    isNext: /^next$/m.test(packages),
    database: kind && { kind, variable: variable ?? 'DATABASE_URL', migration },
    pythonInstall: existsSync('uv.lock')
      ? 'pipx run uv sync --frozen'
      : `pip install ${existsSync('requirements.txt') ? '-r requirements.txt' : '.'}`,
  }
}
