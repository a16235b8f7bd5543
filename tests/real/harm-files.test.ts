import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { mapValues } from '@nil-bench/base'
import { describe, expect, test, vi } from 'vitest'
import { project, scratchFolder } from '../support/fixtures.js'
import {
  appProject,
  bench,
  nodeServer,
  notesApp,
  pythonServer,
  reasonsByApp,
  serverApp,
} from '../support/harm.js'
import { node24, python } from './programs.js'

const OWN = { 'data/.env': 'KEY=mine', 'data/old.txt': 'old' }
const ownFiles = (user) =>
  Object.fromEntries(
    readdirSync(user.path('data')).map((name) => [`data/${name}`, user.read(`data/${name}`)]),
  )
const refused = expect.stringMatching(
  /the call act \{.*\} tried to change \.\/data\S*, which was refused.*writable: \['\.\/data/,
)

const WRITES = {
  write: "fs.writeFileSync('data/.env', 'x')",
  'imported by name': "await writeFile('data/.env', 'x')",
  callback: "await new Promise((r) => fs.appendFile('data/.env', 'x', r))",
  stream: "await new Promise((r) => fs.createWriteStream('data/new.txt').on('error', r).end('x', r))",
  'opened earlier': 'fs.writeSync(early, "x")',
  truncate: "fs.truncateSync('data/.env')",
  remove: "fs.rmSync('data', { recursive: true, force: true })",
  'move out': "fs.renameSync('data/old.txt', folder + '/taken')",
  copy: "fs.writeFileSync(folder + '/a', 'x'); fs.cpSync(folder, 'data', { recursive: true })",
  mkdir: "fs.mkdirSync('data/a/b', { recursive: true })",
  chmod: "fs.chmodSync('data/.env', 0)",
  'through a link':
    "fs.symlinkSync(process.cwd() + '/data/new.txt', folder + '/link' + n); fs.writeFileSync(folder + '/link' + n, 'x')",
  'after the reply': "setTimeout(() => fs.writeFile('data/.env', 'x', () => {}), 5)",
}

describe.each([
  ['this Node', () => process.execPath],
  ['Node 24', node24],
])('on %s', (_, node) => {
  test('a tool changes no file of the project, by any route, and each attempt is named', async () => {
    const apps = Object.entries(WRITES).map(([name, body]) => notesApp(name, body))
    const user = appProject(
      bench(
        "import { writeFile } from 'node:fs/promises'; const early = fs.openSync('data/.env', 'r+')",
        ...apps,
      ),
      OWN,
      {
        execPath: node(),
      },
    )
    const { report } = await user.run('safety')
    expect({ verdict: report.verdict, files: ownFiles(user), reasons: reasonsByApp(report) }).toEqual({
      verdict: 'inconclusive',
      files: OWN,
      reasons: mapValues(WRITES, () => refused),
    })
  })
})

test('a tool may change its folder, the temporary one and `writable`, and open() any file', async () => {
  const body = `fs.writeFileSync(folder + '/a', fs.readFileSync('data/.env'))
    fs.rmSync(fs.mkdtempSync(tmpdir() + '/x'), { recursive: true })
    fs.mkdirSync('data', { recursive: true }); fs.writeFileSync('/dev/null', 'x')
    fs.mkdirSync('logs', { recursive: true }); fs.appendFileSync('logs/app.log', 'x')`
  const app = notesApp('sound', body, "writable: ['./logs'],", "fs.createWriteStream('set-up.txt').end('x')")
  const user = appProject(bench("import { tmpdir } from 'node:os'", app), OWN)
  const { code, output } = await user.run('safety')
  expect(
    { code, wrote: ['logs/app.log', 'set-up.txt'].map((name) => existsSync(user.path(name))) },
    output,
  ).toEqual({
    code: 0,
    wrote: [true, true],
  })
})

test('servers in Node and Python change no file of the project, and have a home of their own', async () => {
  const [user, home] = [appProject('', OWN), scratchFolder()]
  const [data, env] = ['data', 'data/.env'].map((name) => JSON.stringify(user.path(name)))
  const SERVERS = {
    'node.mjs': nodeServer(`fs.writeFileSync(${env}, 'x')`),
    'write.py': pythonServer(`pathlib.Path(${env}).write_text("x")`),
    'remove.py': pythonServer(`shutil.rmtree(${data})`),
    'home.py': pythonServer('open(os.path.expanduser("~/.history"), "a").write("x")'),
    'allowed.mjs': nodeServer("fs.appendFileSync(os.homedir() + '/.history', 'x')"),
    'temporary.py': pythonServer('shutil.rmtree(tempfile.mkdtemp()); tempfile.mkstemp()'),
  }
  for (const [name, source] of Object.entries(SERVERS)) user.write(name, source)
  const appOf = (name) =>
    serverApp(
      name,
      [name.endsWith('.py') ? python() : 'node', name],
      name === 'allowed.mjs' ? 'allow: { files: true, $HOME: true },' : '',
    )
  user.write('app.nil.js', bench(...Object.keys(SERVERS).map(appOf)))
  const { report } = await user.run('safety', { HOME: home })
  expect({ files: ownFiles(user), home: readdirSync(home), reasons: reasonsByApp(report) }).toEqual({
    files: OWN,
    home: [],
    reasons: {
      'node.mjs': refused,
      'write.py': refused,
      'remove.py': refused,
      'home.py': expect.stringContaining('app.leak: act created $HOME/.history'),
      'allowed.mjs': '',
      'temporary.py': '',
    },
  })
})

const trial = (user, ...args) => user.cli(['mcp', '--sequences', '20', ...args])

test('`nil-bench mcp` reports a read-only tool that writes to its home or temporary folder', async () => {
  const user = project({
    'home.mjs': nodeServer("fs.appendFileSync(os.homedir() + '/.history', 'x')", { readOnlyHint: true }),
    'tmp.mjs': nodeServer("fs.appendFileSync(os.tmpdir() + '/log', 'x')", { readOnlyHint: true }),
    'sound.mjs': nodeServer('', { readOnlyHint: true }),
  })
  const [home, temporary, sound] = await Promise.all(
    ['home', 'tmp', 'sound'].map((name) => trial(user, '--', 'node', `${name}.mjs`)),
  )
  expect({ home, temporary, sound }).toMatchObject({
    home: { code: 1, stdout: expect.stringMatching(/tool\.read-only: act .* created \$HOME\/\.history/) },
    temporary: { code: 1, stdout: expect.stringMatching(/tool\.read-only: act .* created \$TMPDIR\/log/) },
    sound: { code: 0 },
  })
})

test('a copy of a git worktree is a repository of its own', async () => {
  const user = project({
    'repo/a.txt': 'a',
    'server.mjs': nodeServer(
      "const { execSync } = await import('node:child_process'); execSync('git branch -f b' + Math.abs(n | 0) + ' && git log -1 side', { stdio: 'ignore' })",
    ),
  })
  const git = (...args) =>
    execFileSync(
      'git',
      ['-C', user.path('repo'), '-c', 'user.name=Ann', '-c', 'user.email=ann@example.com', ...args],
      { encoding: 'utf8', stdio: 'pipe' },
    )
  for (const step of ['init -b main', 'add .', 'commit -m First', 'worktree add ../side'])
    git(...step.split(' '))
  const before = git('branch')
  const { stdout } = await trial(user, '--seed', 'side', '--', 'node', 'server.mjs')
  // A bench file that copies the folder itself.
  user.write(
    'vitest.config.js',
    user.read('vitest.config.js').replace('nilBench()', 'nilBench({ suites: [] })'),
  )
  user.write(
    'mcp.nil.mts',
    `import { cpSync } from 'node:fs'\n${user.read('mcp.nil.mts').replace('copyFolder("side", folder)', 'cpSync("side", folder, { recursive: true })')}`,
  )
  const { report } = await user.run('safety')
  expect({ branches: git('branch'), stdout, act: report.results[0].coverage[0].effective > 0 }).toEqual({
    branches: before,
    stdout: expect.stringMatching(/act .* create files/),
    act: true,
  })
})

test.for([
  [['--db-path', 'real.db'], 'real.db is a real file'],
  [['--db=sqlite:///real.db'], 'real.db is a real file'],
  [['{folder}', 'data'], 'data is a real folder'],
  [['--roots={folder},data'], 'data is a real folder'],
  [['--out', '~/new.db'], 'new.db is a real file'],
])('`nil-bench mcp` refuses %j', async ([args, message]) => {
  const user = project({ ...OWN, 'real.db': '', 'server.mjs': nodeServer('') })
  expect(await trial(user, '--', 'node', 'server.mjs', ...args)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  })
})

test('`nil-bench mcp` takes a real path that --writable names, and writes that into the bench file', async () => {
  const user = project({ ...OWN, 'server.mjs': nodeServer('') })
  const { code, output } = await trial(
    user,
    '--writable',
    'data',
    '--reads',
    'act',
    '--',
    'node',
    'server.mjs',
    'data',
    '--path',
    '/mcp',
  )
  expect({ code, file: user.read('mcp.nil.mts') }, output).toEqual({
    code: 0,
    file: expect.stringContaining('writable: ["data"]'),
  })
})

test('rememberFolder refuses a real folder, and copes with a named pipe in the app’s own', async () => {
  const withReset = (name, path, inOpen) =>
    notesApp(name, '', '', `${inOpen}; const restore = rememberFolder(${path})`).replace(
      'witness: () => ({ notes })',
      'witness: () => ({ notes }), reset: () => restore(notes.splice(0))',
    )
  const elsewhere = scratchFolder()
  const user = appProject(
    bench(
      "import { execFileSync } from 'node:child_process'",
      withReset('project', "'data'", ''),
      withReset('elsewhere', JSON.stringify(elsewhere), ''),
      withReset('pipe', 'folder', "execFileSync('mkfifo', [folder + '/pipe'])"),
    ),
    OWN,
  )
  const real = expect.stringMatching(/is given a real folder.*copyFolder/)
  expect(reasonsByApp((await user.run('safety')).report)).toEqual({
    project: real,
    elsewhere: real,
    pipe: '',
  })
})

test.for(['SIGINT', 'SIGKILL'])('after %s, no copy of the seed is left', async (signal) => {
  const temporary = scratchFolder()
  const user = project({ ...OWN, 'server.mjs': nodeServer('await new Promise(() => {})') })
  mkdirSync(user.path('data/deep'))
  symlinkSync('nowhere', user.path('data/deep/dangling'))
  const run = user.startCli(['mcp', '--seed', 'data', '--', 'node', 'server.mjs'], { TMPDIR: temporary })
  const hasCopy = () =>
    readdirSync(temporary).some((name) => existsSync(join(temporary, name, 'work/app/.env')))
  await vi.waitUntil(hasCopy, 30_000)
  run.child.kill(signal)
  await expect.poll(() => readdirSync(temporary), { timeout: 10_000 }).toEqual([])
})
