import { spawnSync } from 'node:child_process'
import { join, resolve } from 'node:path'
import { npm } from '../../tests/real/programs.js'
import { installed, run, TOOLS } from '../../tests/support/tools.js'

/** Jazzer.js is built for glibc 2.38, so Node is started on conda-forge's. */
function command() {
  const cli = installed('jazzer/node_modules/@jazzer.js/core/dist/cli.js', () =>
    npm(['install', '--prefix', join(TOOLS, 'jazzer'), '@jazzer.js/core@4.0.0'], TOOLS),
  )
  const glibc = join(TOOLS, 'glibc')
  const libraries = installed('glibc/x86_64-conda-linux-gnu/sysroot/lib64', () =>
    run('micromamba', [
      'create',
      '-y',
      '-q',
      '-p',
      glibc,
      '-c',
      'conda-forge',
      'sysroot_linux-64=2.39',
      'libstdcxx',
    ]),
  )
  return [
    `${libraries}/ld-linux-x86-64.so.2`,
    '--library-path',
    `${libraries}:${glibc}/lib`,
    process.execPath,
    cli,
  ]
}

/** Fuzzes one bug in a process of its own, and gives its tally. Only the apps' code is instrumented. */
export function jazzer(folder, app, bug) {
  const [program, ...args] = command()
  const options = [
    '-i',
    'fixtures/apps/',
    '--disable_bug_detectors',
    '.*',
    '--',
    '-seed=1',
    '-use_value_profile=1',
    '-len_control=0',
    '-max_len=256',
  ]
  const { stdout, stderr } = spawnSync(
    program,
    [...args, resolve('scripts/bench/jazzer-target.js'), ...options],
    {
      cwd: folder,
      encoding: 'utf8',
      env: { ...process.env, APP: app, BUG: bug },
    },
  )
  const tally = /^tally (.*)/m.exec(stdout)?.[1]
  if (!tally) throw new Error(`Jazzer.js did not finish:\n${stderr.slice(-2000)}`)
  return JSON.parse(tally)
}
