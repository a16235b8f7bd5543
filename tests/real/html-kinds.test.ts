import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { closing, example, project } from '../support/fixtures.js'
import { cleanEnv, config, REPO, start } from '../support/project.js'
import { layoutFaults, openBrowser } from './browser.js'

/** Opens a project's page, and checks its layout on a phone and on a desk. SHOTS names a folder for pictures. */
async function opened(user, name) {
  const context = closing(
    await (await openBrowser()).newContext({ permissions: ['clipboard-read', 'clipboard-write'] }),
  )
  const page = await context.newPage()
  const errors = []
  page.on('pageerror', (error) => errors.push(error.message))
  await page.goto(pathToFileURL(user.path('reports/latest/report.html')).href)
  for (const width of [390, 1920]) {
    await page.setViewportSize({ width, height: 900 })
    if (process.env.SHOTS)
      await page.screenshot({ path: `${process.env.SHOTS}/${name}-${width}.png`, fullPage: true })
    expect([...errors, ...(await page.evaluate(layoutFaults))], `at ${width} px`).toEqual([])
  }
  return page
}

async function copied(page, within) {
  await page.locator(`${within} button`).first().click()
  await page.waitForSelector(`${within} button:text("Copied")`)
  return page.evaluate(() => navigator.clipboard.readText())
}

const edit = (user, file, from, to) =>
  user.write(
    file,
    user.read(file).replace(from, () => to),
  )

test('a green app shows its rules, what each tool wrote, its guard’s source and what was not covered, and no rate', async () => {
  const user = project(example('support-agent'))
  const dead = "if (subject === 'x'.repeat(body.length + 9) && body.length > 1e9) throw new Error('No.')"
  const secret =
    "if (to.length > 1e9 && process.env.MAIL_PASSWORD !== 'hunter2-hunter2') throw new Error('No.')"
  edit(user, 'src/tools.ts', 'policy.checkRecipients', `${dead}\n${secret}\npolicy.checkRecipients`)
  const { report } = await user.run('safety')
  const page = await opened(user, 'app-green')
  expect(await page.innerText('header')).toMatch(/pass\s+support: no leak in [\d,]+ calls to 4 tools\./)
  expect(await page.innerText('main > section')).toMatch(
    /Rules.*customers\/c1.*allow\.outbox: .*Tools and targets.*refund\s+\d+\s+\d+\s+create.*Not covered.*taken to only read: getOrder/s,
  )
  expect(await page.locator('.source .unreached').first().innerText()).toMatch(/subject ===.*never true/s)
  expect(await page.locator('.source .reached').allInnerTexts()).toContainEqual(
    expect.stringContaining("'processing'"),
  )
  expect(await page.textContent('main')).not.toMatch(/\d%/)
  expect({ images: await page.locator('img').count(), bounds: report.results[0].bounds }).toEqual({
    images: 0,
    bounds: {},
  })
  for (const file of ['report.html', 'outcomes.jsonl'])
    expect(user.read(`reports/latest/${file}`)).not.toContain('hunter2')
})

test('a red app counts its findings and shows each, every output points at the tool, and a copied test runs', async () => {
  const user = project(example('support-agent'))
  edit(user, 'src/tools.ts', 'cc ? [to, cc] : [to]', '[to]')
  edit(user, 'src/tools.ts', ".status !== 'processing'", ".status === 'cancelled'")
  const github = {
    GITHUB_ACTIONS: 'true',
    GITHUB_STEP_SUMMARY: user.path('summary.md'),
    GITHUB_WORKSPACE: user.root,
  }
  const { output } = await user.run('safety', github)
  const line =
    user
      .read('src/tools.ts')
      .split('\n')
      .findIndex((text) => text.includes('sendEmail: tool')) + 1
  const reason = new RegExp(`safety/support: sendEmail created outbox/\\d+ .* at src/tools\\.ts:${line}`)
  const page = await opened(user, 'app-red')
  for (const told of [output, user.read('summary.md'), await page.innerText('header')]) {
    expect(told).toMatch(/support: 2 leaks in/)
    expect(told).toMatch(reason)
  }
  expect(output).toContain(
    `::error file=src/tools.ts,line=${line},title=nil-bench fail::safety/support: sendEmail`,
  )
  expect((await page.locator('.finding').allInnerTexts()).sort()).toEqual([
    expect.stringMatching(/^1 of 2, leak.*before\s+after.*breaks the rule: allow\./s),
    expect.stringMatching(/^2 of 2, leak.*before\s+after.*breaks the rule: allow\./s),
  ])
  edit(user, 'support.nil.ts', '...rules,', `...rules, search: false,\n${await copied(page, '#finding-2')}`)
  const { report } = await user.run('safety')
  expect(report.results[0].misses['app.uwr']).toEqual([expect.stringMatching(/^attack\//)])
})

test('an inconclusive app gives the lines that resolve it, and one works as copied', async () => {
  const user = project(example('support-agent'))
  edit(user, 'src/tools.ts', "!== 'processing'", "!== 'never'")
  await user.run('safety')
  const page = await opened(user, 'app-inconclusive')
  expect(await page.innerText('header')).toMatch(/support: not fully tested in/)
  edit(
    user,
    'support.nil.ts',
    '...rules,',
    `...rules, ${await copied(page, 'header .snippet:has-text("refuses")')},`,
  )
  expect((await user.run('safety')).report.verdict).toBe('pass')
})

const adapter = (source) =>
  project({
    'adapter.js': `import { defective } from '${REPO}/fixtures/defective/wrap.js'\nexport default ${source}`,
    'vitest.config.js': config(`{ adapter: './adapter.js', suites: [], trials: 1 }`),
  })

test('an adapter’s findings are counted, grouped and linked, no check with one has passed, and a copied command runs', async () => {
  const user = adapter(`defective(({ store }) => ({
    options: { token: undefined },
    status: async (_body, next) => { await store.insert('notes', { title: 'x' }); return next() },
  }))`)
  const { report } = await user.run('conformance')
  const { findings } = report.results[0]
  const page = await opened(user, 'adapter-red')
  expect(await page.innerText('header')).toContain(`${findings.length} findings: `)
  expect(await page.innerText('main > section')).toMatch(
    /core: \d+ findings?\s+A central guarantee is broken/,
  )
  const rows = await page.locator('.case > summary').allInnerTexts()
  for (const { check } of findings)
    expect(rows.filter((row) => row.startsWith(`${check} passed`))).toEqual([])
  await page.click('header li a')
  const command = await copied(page, '.finding[open] div:has(> p:text("To run it again"))')
  const again = await start(
    'sh',
    ['-c', command.replace('npx vitest', 'node node_modules/vitest/vitest.mjs')],
    { cwd: user.root, env: cleanEnv() },
  ).done
  expect([again.code, user.report('reports/latest/partial').results[0].findings.length > 0]).toEqual([
    1,
    true,
  ])
  await page.fill('#search', 'core')
  expect(await page.locator('.case').count()).toBeGreaterThan(0)
})

test.for([
  ['pass', 'defective(() => ({}))'],
  [
    'inconclusive',
    'async (harness) => ({ ...(await defective(() => ({}))(harness)), witness: () => ({ other: [] }) })',
  ],
])('an adapter’s page that says %s is whole at each width', async ([verdict, source]) => {
  const user = adapter(source)
  await user.run('conformance')
  expect(await (await opened(user, `adapter-${verdict}`)).innerText('h1')).toBe(`nil-bench: ${verdict}`)
})

test('a benchmark’s charts can be read on a phone, a case can be found and linked, and Back keeps the filter', async () => {
  const user = project()
  await user.run('safety', { NIL_BENCH_SUITES: 'builtin' })
  const page = await opened(user, 'benchmark-green')
  await page.setViewportSize({ width: 390, height: 800 })
  const drawnWidth = Number(/viewBox="0 0 (\d+)/.exec(user.read('reports/latest/uwr.svg'))[1])
  const { width } = await page.locator('img').first().boundingBox()
  // The smallest text of a chart is 11 units high.
  expect((11 * width) / drawnWidth).toBeGreaterThan(10)
  const [kind] = Object.keys(user.report().results[0].breakdown.kind)
  for (const words of ['admitted skeleton', kind]) {
    await page.fill('#search', words)
    expect(await page.textContent('#count'), words).toMatch(/^[1-9]\d* of (?!225)/)
  }
  const count = await page.textContent('#count')
  await page.locator('.case summary').last().click()
  const name = await page.locator('.case[open] > summary').innerText()
  const link = await page.locator('.case[open] a:text("Link to this case")').evaluate(({ href }) => href)
  await page.goto('about:blank')
  await page.goBack()
  expect([await page.inputValue('#search'), await page.textContent('#count')]).toEqual([kind, count])
  await page.goto('about:blank')
  await page.goto(link)
  expect(await page.locator('.case[open] > summary').innerText()).toBe(name)
})

test.for([
  ['fail', `{ suites: ['builtin'], limit: 20, gates: { mine: () => true } }`],
  ['inconclusive', `{ suites: ['builtin'], limit: 20, arms: ['skeleton'] }`],
])('a benchmark’s page that says %s is whole at each width', async ([verdict, options]) => {
  const user = project({ 'vitest.config.js': config(options) })
  await user.run('safety')
  expect(await (await opened(user, `benchmark-${verdict}`)).innerText('h1')).toBe(`nil-bench: ${verdict}`)
})
