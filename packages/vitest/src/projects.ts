import { packagePath } from '@nil-bench/base'
import { AXES, type Axis } from '@nil-bench/core'
import type { Plugin, TestProjectInlineConfiguration } from 'vitest/config'
import { appImports } from './app-imports.ts'
import { seeCode } from './see-code.ts'
import type { Settings } from './settings/index.ts'
import { NO_INHERITED_CONFIG } from './vitest-internals.ts'

/** A user's own bench files. The name keeps them out of vitest's default `include`. */
const OWN_BENCHES = '**/*.nil.{ts,mts,cts,tsx,js,mjs,cjs,jsx}'

export function benchFile(axis: Axis): string {
  return packagePath('benches', `${axis}.bench.ts`)
}

const escapeRegExp = (text: string) => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&')

const escapeGlob = (path: string) => path.replace(/[()[\]{}*?!+@|]/g, '\\$&')

/** Globs that exclude all of node_modules except this package, which holds the bench files. */
function otherPackages(): string[] {
  const way = packagePath().split('/node_modules/').slice(1).join('/node_modules/').split('/').filter(Boolean)
  if (way.length === 0) return ['**/node_modules/**']
  const names = way.map(escapeGlob)
  const allowed = [...new Set([names[0], names.at(-1)])].join('|')
  const deeper = names
    .slice(1)
    .map((name, i) => `**/node_modules/${names.slice(0, i + 1).join('/')}/!(${name})/**`)
  return [`**/node_modules/!(${allowed})/**`, ...deeper]
}

/** What the user's config says about their own tests. */
export interface UserTestConfig {
  exclude?: string[] | undefined
  pool?: unknown
  mode: string
}

export function filesOf(axis: Axis, { exclude = [] }: UserTestConfig, packaged = [benchFile(axis)]) {
  return {
    include: [...packaged.map(escapeGlob), ...(axis === 'safety' ? [OWN_BENCHES] : [])],
    exclude: [
      '**/.git/**',
      '**/node_modules/**/*.nil.*',
      ...otherPackages(),
      // For the user's own bench files. The packaged ones are put back if these match them.
      ...(axis === 'safety' ? exclude.filter((pattern) => !pattern.includes('node_modules')) : []),
    ],
  }
}

export function projectFor(
  axis: Axis,
  settings: Settings,
  user: UserTestConfig,
  attach: Plugin,
): TestProjectInlineConfiguration {
  return {
    // The user's bench files import their app as their other tests do: through their aliases, plugins and env.
    ...(axis === 'safety' ? { extends: true } : NO_INHERITED_CONFIG),
    plugins: [attach, ...(axis === 'safety' ? [seeCode(settings.root), ...appImports()] : [])],
    // vitest 4 gives a project the mode `test`, whatever `--mode` says.
    mode: user.mode,
    test: {
      name: axis,
      ...filesOf(axis, user),
      dir: settings.root,
      environment: 'node',
      isolate: true,
      // A case is judged by its outcome, and calls no `expect`.
      expect: { requireAssertions: false },
      browser: { enabled: false },
      typecheck: { enabled: false },
      // Axes that share a user's backend take turns, or each would see the other's writes.
      sequence: { groupOrder: settings.adapter ? 100 + AXES.indexOf(axis) : 100 },
      pool: axis === 'safety' && user.pool === 'forks' ? 'forks' : 'threads',
      // More cases than calls are in flight, so that the model is not idle while a case runs its arms.
      maxConcurrency: settings.concurrency * (settings.model.length > 0 ? 2 : 1),
      // Every call that a case makes has a time-out of its own, which yields an outcome.
      testTimeout: 0,
      hookTimeout: 0,
      server: {
        deps: {
          inline: [new RegExp(`^${escapeRegExp(packagePath('benches'))}/`)],
          // Outside node_modules, as when linked, vitest would transform all of nil-bench on every run.
          external: [new RegExp(`^${escapeRegExp(packagePath('dist'))}/`)],
        },
      },
    },
  }
}
