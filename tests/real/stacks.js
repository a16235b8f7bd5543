import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { project } from '../support/fixtures.js'
import { config, REPO } from '../support/project.js'
import { node24, stackModules, stackPython } from './programs.js'

const FIXTURES = join(REPO, 'fixtures/stacks')

export const STACK_FILES = Object.fromEntries(
  readdirSync(FIXTURES, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ name }) => [name, readFileSync(join(FIXTURES, name), 'utf8')]),
)

/** A project of apps alone on Node 24, which has those packages, and the Python as its virtual environment. */
export function stackProject(files) {
  const user = project(
    { 'vitest.config.js': config('{ suites: [] }'), ...files },
    { link: false, execPath: node24(), nodeFlags: [] },
  )
  mkdirSync(user.path('node_modules'))
  const link = (name, target) => existsSync(user.path(name)) || symlinkSync(target, user.path(name))
  link('node_modules/nil-bench', REPO)
  for (const name of ['vitest', 'ai']) link(`node_modules/${name}`, join(REPO, 'node_modules', name))
  for (const name of readdirSync(stackModules())) link(`node_modules/${name}`, join(stackModules(), name))
  link('.venv', join(stackPython(), '../..'))
  return user
}

/** By app: `pass`, `fail` with the checks that it failed, or the reason that it is inconclusive. */
export function verdictsOf({ report, output }) {
  if (!report) throw new Error(output)
  const verdictOf = ({ suite, findings = [] }) =>
    findings.length > 0
      ? `fail ${[...new Set(findings.map(({ check }) => check))]}`
      : (report.reasons.find((reason) => reason.startsWith(`safety/${suite}: `)) ?? 'pass')
  return Object.fromEntries(report.results.map((result) => [result.suite, verdictOf(result)]))
}
