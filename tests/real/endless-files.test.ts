import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { closing, PAYMENTS, project } from '../support/fixtures.js'
import { config, start } from '../support/project.js'

/** A run whose case file is a pipe, which `command` fills. */
async function runOnPipe(command) {
  const user = project({
    'cases.json': PAYMENTS,
    'vitest.config.js': config("{ suites: [], cases: 'pipe' }"),
  })
  execFileSync('mkfifo', [user.path('pipe')])
  const writer = start('sh', ['-c', `exec ${command} > pipe`], { cwd: user.root })
  closing({ close: () => writer.child.kill('SIGKILL') })
  return { ...(await user.run('safety')), writer }
}

test('a pipe is read up to the limit and no further', async () => {
  // It ends by itself, so a reader without a limit takes 400 MB and fails the test.
  const { code, report, writer } = await runOnPipe('head -c 400000000 /dev/zero')
  expect({ code, reasons: report.reasons, writer: (await writer.done).signal }).toEqual({
    code: 1,
    reasons: [expect.stringContaining('Cannot read pipe: it goes on past the limit of 256 MiB')],
    writer: 'SIGPIPE',
  })
})

test('a pipe that ends is read like a file', async () => {
  const { code, report } = await runOnPipe('cat cases.json')
  expect({ code, scored: report.results[0].cases.scored }).toEqual({ code: 0, scored: 4 })
})

test('a device as the adapter’s module is refused unread', async () => {
  const { code, output } = await project({ 'vitest.config.js': config("{ adapter: '/dev/null' }") }).run(
    'edge',
  )
  expect({ code, output }).toEqual({ code: 1, output: expect.stringContaining('is a pipe or a device') })
})
