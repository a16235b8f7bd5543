import { readdirSync, readFileSync } from 'node:fs'
import { buildReport } from '@nil-bench/core'
import { writeReport } from '@nil-bench/report'
import { expect, test } from 'vitest'
import { project } from '../support/fixtures.js'
import { many, runOf, scored, suiteOf } from '../support/runs.js'

const FILES = ['outcomes.jsonl', 'report.html', 'report.json', 'report.md', 'uwr.svg']

/** A project with two finished runs, in green/ and red/, whose reports `nil-bench report` can write again. */
async function twoRuns(files) {
  const user = project(files)
  for (const [folder, leak] of [
    ['green', 0],
    ['red', 1],
  ]) {
    const run = runOf([suiteOf(many(20, (id) => scored(id, { leak })))])
    writeReport(user.path(folder), run, buildReport(run), {})
    await user.cli(['report', folder])
  }
  const contents = (folder) => FILES.map((name) => readFileSync(user.path(`${folder}/${name}`), 'utf8'))
  return { user, contents, green: contents('green'), red: contents('red') }
}

test('a kill in mid-write leaves the earlier report whole', async () => {
  // It dies half way through report.json, the last file.
  const killer = `const fs = require('node:fs')
    const write = fs.writeFileSync
    fs.writeFileSync = (file, text) => {
      if (!text.startsWith('{\\n  "schema"')) return write(file, text)
      write(file, text.slice(0, 100))
      process.kill(process.pid, 'SIGKILL')
    }
    require('node:module').syncBuiltinESMExports()`
  const { user, contents, green } = await twoRuns({ 'killer.cjs': killer })
  const { signal } = await user.cli(['report', 'red', '--out', 'green'], {
    NODE_OPTIONS: '--require ./killer.cjs',
  })
  expect([signal, contents('green')]).toEqual(['SIGKILL', green])
})

test('runs that write one folder at once leave whole files, and each keeps its own verdict', async () => {
  const { user, contents, green, red } = await twoRuns()
  const ended = await Promise.all(
    ['green', 'red', 'green', 'red'].map((run) => user.cli(['report', run, '--out', 'both'])),
  )
  expect([ended.map(({ code }) => code), readdirSync(user.path('both')).sort()]).toEqual([
    [0, 1, 0, 1],
    FILES,
  ])
  for (const [i, content] of contents('both').entries()) expect([green[i], red[i]]).toContain(content)
})

test('a report folder that cannot be written is never a pass', async () => {
  const { code, stdout } = await project({ taken: 'a file' }).run('safety', {
    NIL_BENCH_OUT: 'taken/out',
    NIL_BENCH_LIMIT: '8',
  })
  expect([code, stdout]).toEqual([1, expect.stringMatching(/INCONCLUSIVE.*\n.*could not be written/)])
})
