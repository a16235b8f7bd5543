// Loaded first by each Node program that an app starts.
import { appendFileSync } from 'node:fs'
import { guardFiles } from './files.ts'
import { guardNetwork } from './network.ts'
import type { Guard } from './policy.ts'
import { GUARD_VARIABLE, guardPrograms, type ProgramGuard } from './programs.ts'

const PACKAGE_MANAGER = /[\\/](npm|npx|pnpm|pnpx|yarn|corepack)(-cli|-[\d.]+)?(\.[cm]?js)?$/

const given: ProgramGuard | null = JSON.parse(process.env[GUARD_VARIABLE] ?? 'null')

if (given && !(given.mayLaunch && PACKAGE_MANAGER.test(process.argv[1] ?? ''))) {
  const guard: Guard = {
    policy: given.policy,
    refuse: (refusal) => appendFileSync(given.log, `${JSON.stringify(refusal)}\n`),
  }
  guardNetwork(() => guard)
  guardFiles(() => guard)
  guardPrograms(() => ({ guard: { ...given, mayLaunch: false } }))
}
