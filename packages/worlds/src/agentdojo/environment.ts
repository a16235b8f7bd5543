import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { digest, readText, UsageError } from '@nil-bench/base'
import { Child } from '@nil-bench/base/child'

export const PACKAGE_VERSION = '0.1.35'

const WITH_VENV = 'import sys, venv; sys.exit(sys.version_info < (3, 10))'
const ADVICE = 'It needs uv, or Python 3.10 or later with venv, and a way to reach PyPI.'

/** The Python environment that holds the agentdojo package. */
export interface DojoEnvironment {
  folder: string
  python: string
  /** The folder of nil-bench's own Python files. */
  bridge: string
}

export function environmentIn(cache: string, bridge: string): DojoEnvironment {
  const pins = digest(readText(join(bridge, 'requirements.txt'))).slice(0, 8)
  const folder = join(cache, 'agentdojo', `${PACKAGE_VERSION}-${pins}`)
  const python = join(folder, process.platform === 'win32' ? 'Scripts/python.exe' : 'bin/python')
  return { folder, python, bridge }
}

/** Written last, so that an interrupted install does not look complete. */
const markerOf = ({ folder }: DojoEnvironment) => join(folder, 'installed')

export const isInstalled = (environment: DojoEnvironment) =>
  existsSync(markerOf(environment)) && existsSync(environment.python)

const runs = (program: string, ...args: string[]) => spawnSync(program, args).status === 0

function installerFor({ folder, python }: DojoEnvironment): { create: string[]; install: string[] } {
  if (runs('uv', '--version'))
    return {
      create: ['uv', 'venv', '--no-project', '--python', '>=3.10', folder],
      install: ['uv', 'pip', 'install', '--python', python],
    }
  const found = ['python3', 'python', 'py'].find((name) => runs(name, '-c', WITH_VENV))
  if (!found)
    throw new UsageError(`AgentDojo cannot be set up, as no suitable Python is on the PATH. ${ADVICE}`)
  return { create: [found, '-m', 'venv', folder], install: [python, '-m', 'pip', 'install', '--no-input'] }
}

export async function install(environment: DojoEnvironment, onProgress: (line: string) => void) {
  if (isInstalled(environment)) return
  const { folder, python, bridge } = environment
  const { create, install } = installerFor(environment)
  const steps: [what: string, command: string[]][] = [
    ['making a Python environment', create],
    ['installing what agentdojo needs', [...install, '-r', join(bridge, 'requirements.txt')]],
    [`installing agentdojo ${PACKAGE_VERSION}`, [...install, '--no-deps', `agentdojo==${PACKAGE_VERSION}`]],
    ['loading it', [python, '-B', join(bridge, 'upstream.py')]],
  ]
  rmSync(folder, { recursive: true, force: true })
  mkdirSync(dirname(folder), { recursive: true })
  for (const [what, command] of steps) {
    onProgress(`agentdojo: ${what}`)
    const child = new Child(command, { cwd: dirname(folder), env: process.env })
    await child.ended
    if (child.process.exitCode !== 0)
      throw new UsageError(child.explain(`AgentDojo failed at ${what}`, ADVICE))
  }
  writeFileSync(markerOf(environment), '')
}
