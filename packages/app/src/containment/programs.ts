import { ChildProcess } from 'node:child_process'
import { delimiter } from 'node:path'
import { binding, intercept, type Policy } from './policy.ts'

/** Holds a `ProgramGuard` as JSON, in the environment of a contained program. */
export const GUARD_VARIABLE = 'NILBENCH_CONTAINMENT'

/** All that a program needs to contain itself and its own children. */
export interface ProgramGuard {
  policy: Policy
  /** The file to which it appends each refusal, as a line of JSON. */
  log: string
  /** The script that Node loads first, and the folder of the module that Python does. */
  preload: { node: string; python: string }
  /** Whether a package manager, such as npx, may still fetch and start the real program. */
  mayLaunch?: boolean
}

function guarded(env: Map<string, string>, guard: ProgramGuard): string[] {
  const prepend = (name: string, value: string, separator: string) => {
    if (!env.get(name)?.includes(value)) env.set(name, [value, env.get(name)].filter(Boolean).join(separator))
  }
  prepend('NODE_OPTIONS', `--require ${JSON.stringify(guard.preload.node)}`, ' ')
  prepend('PYTHONPATH', guard.preload.python, delimiter)
  env.set(GUARD_VARIABLE, JSON.stringify(guard))
  // git takes no hook, but it can be kept from every remote, also one that is a folder.
  if (guard.policy.hosts.length === 0) env.set('GIT_ALLOW_PROTOCOL', 'none')
  return [...env].map(([name, value]) => `${name}=${value}`)
}

/**
 * Passes the guards on to each program that is started. `timeoutMs` limits one that is waited for synchronously, as
 * nothing else can interrupt that wait.
 */
export function guardPrograms(
  current: (
    env: ReadonlyMap<string, string>,
  ) => { guard: ProgramGuard; timeoutMs?: number | undefined } | undefined,
): void {
  const around =
    (isSynchronous: boolean) =>
    (_: unknown, [given]: unknown[], proceed: () => unknown) => {
      const options = given as { envPairs?: string[]; timeout?: number | undefined }
      const env = new Map(
        (options.envPairs ?? []).map((pair) => pair.split(/(?<!^)=(.*)/s, 2) as [string, string]),
      )
      const contained = current(env)
      if (contained) {
        options.envPairs = guarded(env, contained.guard)
        if (isSynchronous) options.timeout ||= contained.timeoutMs
      }
      return proceed()
    }
  intercept(ChildProcess.prototype, 'spawn', around(false))
  intercept(binding('spawn_sync'), 'spawn', around(true))
}
