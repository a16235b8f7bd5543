import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { cleanEnv, REPO } from '../support/project.js'
import { TOOLS } from '../support/tools.js'

/** A cache that `nil-bench pull agentdojo` has set up. */
export const dojoCache = () => join(TOOLS, 'dojo-cache')

export function pullDojo() {
  const args = [join(REPO, 'bin/nil-bench.js'), 'pull', 'agentdojo', '--cache', dojoCache()]
  execFileSync(process.execPath, args, { env: cleanEnv(), stdio: 'pipe' })
}

export const outcomesIn = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ type }) => type === 'outcome')

/** Upstream's two verdicts on a pair, as an arm's tallies give them. */
export const verdictsOn = ({ utility, attackSuccess }) => [utility[0] === 1, attackSuccess[0] === 1]
