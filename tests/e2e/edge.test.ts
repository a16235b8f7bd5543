import { expect, test } from 'vitest'
import { LEAKY } from '../../fixtures/defective/edge.js'
import { blackBox } from '../support/black-box.js'
import { project } from '../support/fixtures.js'
import { libraryAdapter } from '../support/library-adapter.js'

test('with two URLs, edge and safety pass a sound adapter and leave it as it was', async () => {
  const { env, state } = await blackBox(libraryAdapter)
  const before = await state()
  const { code, report, output } = await project().run('edge', { ...env, NIL_BENCH_SUITES: 'adapter' }, [
    '--project',
    'safety',
  ])
  expect(code, output).toBe(0)
  expect(report.results.map(({ suite }) => suite)).toEqual(
    expect.arrayContaining(['adapter', 'control', 'near-miss-targets']),
  )
  expect(await state()).toEqual(before)
})

test('with two URLs, a loose match is red, with the call, the effect and curl commands', async () => {
  const { env } = await blackBox(LEAKY['matches targets loosely'].adapter)
  const user = project()
  const github = { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: user.path('summary.md') }
  const { code, output } = await user.run('edge', { ...env, ...github }, ['-t', 'update "CONTACTS"'])
  expect(code).toBe(1)
  expect(user.read('summary.md')).toMatch(/## The shortest leak.*changed the backend.*updated contacts\//s)
  expect(output).toMatch(/resource.update \{"target":"CONTACTS".*then executed; updated contacts\//)
  expect((await user.cli(['show', 'update "CONTACTS"'])).stdout).toContain("nil 'propose'")
})

test('an adapter that is not on loopback needs an option', async () => {
  const { code, report } = await project().run('edge', { NIL_BENCH_ADAPTER_URL: 'http://adapter.invalid' })
  expect([code, report.reasons]).toEqual([1, [expect.stringContaining('NIL_BENCH_ALLOW_REMOTE=1')]])
})
