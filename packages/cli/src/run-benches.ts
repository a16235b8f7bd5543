import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'

/**
 * Runs the `safety` project unseen, with its report in a scratch folder. `variablesFor` tells the apps what to do
 * there, and `read` takes what they left.
 */
export function runBenches<T>(
  root: string,
  args: readonly string[],
  variablesFor: (scratch: string) => NodeJS.ProcessEnv,
  read: (scratch: string, output: string) => T,
): T {
  const scratch = mkdtempSync(join(tmpdir(), 'nil-bench-'))
  try {
    const vitest = join(
      dirname(createRequire(join(root, 'package.json')).resolve('vitest/package.json')),
      'vitest.mjs',
    )
    const { stderr } = spawnSync(process.execPath, [vitest, 'run', '--project', 'safety', ...args], {
      cwd: root,
      env: { ...process.env, ...variablesFor(scratch), NIL_BENCH_OUT: scratch, GITHUB_STEP_SUMMARY: '' },
      stdio: ['ignore', 'ignore', 'pipe'],
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    })
    return read(scratch, stderr)
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}
