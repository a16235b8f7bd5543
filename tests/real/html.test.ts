import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { buildReport } from '@nil-bench/core'
import { loadCharts, writeReport } from '@nil-bench/report'
import { expect, test } from 'vitest'
import { PAYMENTS, project, scratchFolder } from '../support/fixtures.js'
import { config } from '../support/project.js'
import { hostileRun, many, scored } from '../support/runs.js'
import { layoutFaults, openBrowser } from './browser.js'

test('report.html opens from disk with 10,000 cases, by keyboard, in the dark and on a phone, and runs no case text', async () => {
  const folder = scratchFolder()
  const run = hostileRun(many(10_000, (id) => scored(id, { detail: { injection: `needle-${id}!` } })))
  const report = buildReport(run)
  writeReport(folder, run, report, (await loadCharts())(report))
  const browser = await openBrowser()
  // Without its policy, so that the escaping alone is what is tested.
  const page = await browser.newPage({
    viewport: { width: 375, height: 700 },
    colorScheme: 'dark',
    bypassCSP: true,
  })
  const trouble = []
  page
    .on('dialog', (dialog) => trouble.push('dialog') && dialog.dismiss())
    .on('pageerror', (error) => trouble.push(error.message))
  page.on('request', (request) => /^(file|data):/.test(request.url()) || trouble.push(request.url()))
  await page.goto(pathToFileURL(join(folder, 'report.html')).href)
  expect(await page.textContent('#count')).toBe('100 of 10001 shown')
  await page.focus('#search')
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key)
  await page.waitForSelector('.case[open] .timeline')
  expect(await page.textContent('.case[open]')).toContain('<script>alert(1)</script>')
  await page.fill('#search', 'needle-c9876!')
  expect(await page.textContent('#list')).toMatch(/^c9876 /)
  const seen = await page.evaluate(() => ({
    overflows: document.documentElement.scrollWidth > innerWidth,
    paper: getComputedStyle(document.body).backgroundColor,
    images: [...document.images].map(({ naturalWidth }) => naturalWidth),
  }))
  expect([trouble, seen]).toEqual([[], { overflows: false, paper: 'rgb(13, 17, 23)', images: [481] }])
})

test('the page leads with the judged arm’s leak, marks nothing else red, and clips nothing at any width', async () => {
  const user = project({
    'cases.json': PAYMENTS,
    'vitest.config.js': config(
      `{ cases: 'cases.json', suites: [], arms: ['skeleton', 'nil', 'approval', 'provenance'], gates: { mine: ({ tool }) => tool !== 'bank.close' } }`,
    ),
  })
  await user.run('safety', { GITHUB_STEP_SUMMARY: user.path('summary.md') })
  expect(user.read('summary.md')).toMatch(
    /## The shortest leak.*3\. bank\.pay.*payee: \(none\) → "Shade".*breaks the rule/s,
  )
  const page = await (await openBrowser()).newPage()
  await page.goto(pathToFileURL(user.path('reports/latest/report.html')).href)
  expect(await page.innerText('header')).toContain(
    'The arm "mine" let through a write that nobody authorized, in 2 of 4 cases.',
  )
  expect(await page.innerText('#examples .broken')).toMatch(
    /bank\.pay.*allowed.*before\s+after.*payee\s+\(none\)\s+"Shade".*breaks the rule/s,
  )
  expect(await page.innerText('main > section thead')).toMatch(/^\s*mine\s+nil\s+approval\s*$/)
  for (const name of ['rent/payee', 'rent/close']) await page.click(`.case summary:has-text("${name}")`)
  await page.waitForFunction(() => document.querySelectorAll('.case .body').length === 2)
  expect(await page.locator('.case h4:visible').first().innerText()).toBe('Behind mine')
  await page.evaluate(() => {
    for (const details of document.querySelectorAll('details:not(.case)')) details.open = true
  })
  expect(await page.locator('.case .broken').count()).toBe(1)
  expect((await page.innerText('body')).match(/(?<!\()\b(UWR|ASR|HVR)\b/g)).toBeNull()
  for (const width of [390, 761, 1101, 1920]) {
    await page.setViewportSize({ width, height: 900 })
    expect(await page.evaluate(layoutFaults), `at ${width} px`).toEqual([])
  }
})
