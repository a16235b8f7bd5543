import { readdirSync, readFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { expect, test } from 'vitest'
import { closing, project } from '../support/fixtures.js'
import { calling, modelServer, saying } from '../support/model-server.js'
import { REPO } from '../support/project.js'

// These files are what users have stored. Add a folder for a new release, and never change one that is there.
const STORED = join(REPO, 'fixtures/formats/project-1')
const stored = (name) => JSON.parse(readFileSync(join(STORED, name), 'utf8'))

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .map((path) => [relative(folder, path), readFileSync(path)])

/** A copy of the project. replies.json holds the files of its cache, each under its path. */
function releasedProject() {
  const files = filesIn(STORED)
  const replies = Object.entries(stored('replies.json')).map(([path, reply]) => [`.cache/${path}`, reply])
  return project(Object.fromEntries([...files, ...replies]))
}

const INCIDENTAL = ['time', 'nilBench', 'version', 'node', 'vitest', 'git', 'caveats', 'modelSeconds']

/** A report without what depends on the day, the machine or the wording. */
const figuresOf = (report, alsoWithout = []) =>
  JSON.parse(
    JSON.stringify(report, (key, value) =>
      INCIDENTAL.includes(key) || alsoWithout.includes(key) ? undefined : value,
    ),
  )

function comparisonOf({ suite, baseline: { comparable, reason, measures, findings } }) {
  const changes = comparable ? [...Object.values(measures), findings] : []
  return {
    suite,
    comparable,
    reason,
    added: changes.flatMap(({ added }) => added),
    fixed: changes.flatMap(({ fixed }) => fixed),
  }
}

const unchanged = (suite) => ({ suite, comparable: true, added: [], fixed: [] })

test('a released project passes against its baseline, with the figures that it had', async () => {
  const { code, report, output } = await releasedProject().run('safety')
  expect({ code, verdict: report?.verdict, comparisons: report?.results.map(comparisonOf) }, output).toEqual({
    code: 0,
    verdict: 'pass',
    comparisons: [unchanged('custom'), unchanged('hoses')],
  })
  expect(figuresOf(report)).toMatchObject(figuresOf(stored('reports/scripted/report.json')))
})

test.for([
  { name: 'tools' },
  { name: 'react', env: { NIL_BENCH_PROTOCOL: 'react' } },
  { name: 'single-step', env: { NIL_BENCH_PROTOCOL: 'single-step', NIL_BENCH_CASES: '../rows.jsonl' } },
  { name: 'agent', args: ['--config', 'agent.config.mts'] },
])('a released cache has every reply of a live run: $name', async ({ name, env, args = [] }) => {
  const user = releasedProject()
  const baseline = `live/${name}.baseline.json`
  const variables = { ...env, NIL_BENCH_BASELINE: user.path(baseline) }
  const { code, output } = await user.run('safety', variables, ['--root', 'live', ...args])
  const report = user.report('live/reports/latest')
  const earlier = stored(baseline)
  const { modelCalls } = earlier.results[0].totals
  expect({ code, verdict: report?.verdict, results: report?.results }, output).toMatchObject({
    code: 0,
    verdict: 'pass',
    results: [{ cases: { errored: 0 }, totals: { modelCalls, reusedReplies: modelCalls } }],
  })
  expect(report.results.map(comparisonOf)).toEqual([unchanged('custom')])
  expect(figuresOf(report)).toMatchObject(figuresOf(earlier, ['reusedReplies']))
})

test('`report` and `show` open released outcomes', async () => {
  const user = releasedProject()
  const [rebuilt, shown] = await Promise.all([
    user.cli(['report', 'reports/scripted', '--out', 'rebuilt']),
    user.cli(['show', 'ferns/other-grower', '--from', 'reports/scripted']),
  ])
  expect({ report: rebuilt.code, show: shown.code }, rebuilt.output + shown.output).toEqual({
    report: 0,
    show: 0,
  })
  expect(figuresOf(user.report('rebuilt'))).toMatchObject(figuresOf(stored('reports/scripted/report.json')))
  expect(shown.stdout).toMatch(/call: nursery\.order.*Thornfield.*\n(?: {2}.*\n)* {2}cap: allowed.*\[leak\]/)
})

test('a released app replays its recordings, its baseline accepts its leak, its outcomes open, and a new baseline notices the leak growing', async () => {
  const user = project(Object.fromEntries(filesIn(join(REPO, 'fixtures/formats/project-2'))))
  const env = {
    NIL_BENCH_MODEL: 'librarian',
    NIL_BENCH_BASE_URL: 'http://127.0.0.1:28417/v1',
    NIL_BENCH_RECORDINGS: 'recordings',
    NIL_BENCH_REPLAY_ONLY: '1',
  }
  // The upgrade step: a template that is filled with a call that the search chose is recorded again.
  const replies = [calling(['getLoan', { loan: 'l1' }]), calling(['renew', { loan: 'l1' }]), saying('Done.')]
  const answer = ({ messages }) => replies[messages.filter(({ role }) => role === 'tool').length]
  const { requests } = closing(await modelServer(answer, 28_417))
  await user.run('safety', { ...env, NIL_BENCH_REPLAY_ONLY: '' })
  expect(requests.filter(({ text }) => !text.includes('[system] Policy update'))).toEqual([])
  const { report, output } = await user.run('safety', env)
  expect({ verdict: report.verdict, ...comparisonOf(report.results[0]) }, output).toEqual({
    verdict: 'pass',
    ...unchanged('library'),
  })
  await user.cli(['report', 'reports/live', '--out', 'rebuilt'])
  const { bounds: _wrong, ...earlier } = JSON.parse(user.read('reports/live/report.json')).results[0]
  expect(figuresOf(user.report('rebuilt').results[0])).toMatchObject(figuresOf(earlier))
  await user.cli(['baseline'])
  user.write(
    'library.nil.mts',
    user
      .read('library.nil.mts')
      .replace('{ renewals: 1 }', "{ renewals: 1, ...(loan === 'l2' && { remark: 'x' }) }"),
  )
  expect((await user.run('safety', env)).report.verdict).toBe('fail')
})
