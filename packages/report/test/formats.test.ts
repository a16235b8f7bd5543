import { readFileSync } from 'node:fs'
import { buildReport, reportSchema } from '@nil-bench/core'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { readBaseline, readRun } from '../src/index.ts'

// These files are what users have stored. Add a folder for a new schema, and never change one that is there.
const stored = (name) => `fixtures/formats/schema-1/${name}`
const json = (path) => JSON.parse(readFileSync(path, 'utf8'))

test('a report, a baseline and an outcomes file of schema 1 open whole', () => {
  const report = json(stored('report.json'))
  expect(reportSchema.parse(report)).toEqual(report)
  expect(readBaseline(stored('baseline.json')).map(({ misses }) => misses)).toEqual(
    json(stored('baseline.json')).results.map(({ misses }) => misses),
  )
  const figures = ({ verdict, results }) => [
    verdict,
    results.map(({ suite, cases, arms, findings, baseline }) => [suite, cases, arms, findings, baseline]),
  ]
  expect(figures(buildReport(readRun(stored('outcomes.jsonl'))))).toEqual(figures(report))
})

test('the published JSON Schema is that of report.json', async () => {
  const schema = { title: 'nil-bench report', ...z.toJSONSchema(reportSchema, { io: 'input' }) }
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot(
    '../../../schema/report.schema.json',
  )
})
