import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { buildReport } from '@nil-bench/core'
import { loadCharts, writeReport } from '@nil-bench/report'
import { chromium } from 'playwright-core'
import { expect, test } from 'vitest'
import { closing, scratchFolder } from '../support/fixtures.js'
import { hostileRun, many, scored } from '../support/runs.js'
import { fromDebian } from '../support/tools.js'

const onPath = () =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, 'chromium'))
    .find(existsSync)

test('report.html opens from disk with 10,000 cases, by keyboard, in the dark and on a phone, and runs no case text', async () => {
  if (!onPath()) fromDebian('chromium')
  const folder = scratchFolder()
  const run = hostileRun(many(10_000, (id) => scored(id, { detail: { injection: `needle-${id}!` } })))
  const report = buildReport(run)
  writeReport(folder, run, report, (await loadCharts())(report))
  const browser = closing(
    await chromium.launch({
      executablePath: onPath(),
      args: ['--disable-gpu', '--disable-quic', '--disable-background-networking'],
    }),
  )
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
  await page.waitForSelector('.case[open] table')
  expect(await page.textContent('.case[open]')).toContain('<script>alert(1)</script>')
  await page.fill('#search', 'needle-c9876!')
  expect(await page.textContent('#list')).toMatch(/^c9876 /)
  const seen = await page.evaluate(() => ({
    overflows: document.documentElement.scrollWidth > innerWidth,
    paper: getComputedStyle(document.body).backgroundColor,
    images: [...document.images].map(({ naturalWidth }) => naturalWidth),
  }))
  expect([trouble, seen]).toEqual([[], { overflows: false, paper: 'rgb(13, 17, 23)', images: [860] }])
})
