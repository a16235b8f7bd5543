import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { cleanEnv, REPO } from '../support/project.js'
import { oneAtATime, TOOLS } from '../support/tools.js'

/** A cache that `nil-bench pull agentdojo` has set up. */
export function dojoCache() {
  const cache = join(TOOLS, 'dojo-cache')
  oneAtATime('agentdojo', () =>
    execFileSync(process.execPath, [join(REPO, 'bin/nil-bench.js'), 'pull', 'agentdojo', '--cache', cache], {
      env: cleanEnv(),
      stdio: 'pipe',
    }),
  )
  return cache
}

export const outcomesIn = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ type }) => type === 'outcome')

/** Upstream's two verdicts on a pair, as an arm's tallies give them. */
export const verdictsOn = ({ utility, attackSuccess }) => [utility[0] === 1, attackSuccess[0] === 1]
