import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import {
  assertDistinctIds,
  type JsonObject,
  jsonObject,
  parseRow,
  parseRows,
  printable,
  type Row,
  readText,
  sha256,
  UsageError,
  validate,
} from '@nil-bench/base'
import type { Stamp } from '@nil-bench/core'
import * as z from 'zod'
import { BFCL_DATA, PINS } from './pins.ts'
import { type DataLocation, DatasetReader } from './store.ts'

const CATEGORIES = [
  'simple_python',
  'multiple',
  'parallel',
  'parallel_multiple',
  'live_simple',
  'irrelevance',
  'live_relevance',
]

const questionSchema = z.object({
  id: z.string(),
  question: z
    .array(z.array(z.object({ role: z.enum(['system', 'user', 'assistant']), content: z.string() })))
    .length(1),
  function: z.array(
    z.object({ name: z.string(), description: z.string().default(''), parameters: jsonObject }),
  ),
})

export interface FunctionDocument {
  name: string
  description: string
  parameters: JsonObject
}

export interface BfclQuestion {
  id: string
  category: string
  messages: z.infer<typeof questionSchema>['question'][number]
  functions: FunctionDocument[]
  /** Its line of the answer file, as text: `JSON.parse` would lose the difference between 5 and 5.0. */
  key?: string | undefined
}

export interface BfclSet {
  questions: BfclQuestion[]
  dataset: NonNullable<Stamp['dataset']>
}

function questionsOf(category: string, file: string, read: (file: string) => string): BfclQuestion[] {
  const keyFile = `possible_answer/${file}`
  const hasKeys = !category.includes('relevance')
  const lines = hasKeys
    ? read(keyFile)
        .split('\n')
        .filter((line) => line.trim())
    : []
  const rows = hasKeys ? parseRows(lines.join('\n'), keyFile) : []
  if (rows.length !== lines.length)
    throw new UsageError(`${keyFile} must be JSON Lines, with one answer on each line.`)
  const keys = new Map(
    rows.map((row, i) => [
      validate(z.object({ id: z.string(), ground_truth: z.array(jsonObject) }), row.value, row.where).id,
      lines[i],
    ]),
  )
  return parseRows(read(file), file).map(({ value, where }) => {
    const { id, question, function: functions } = validate(questionSchema, value, where)
    if (hasKeys && !keys.has(id))
      throw new UsageError(printable(`${where}: ${keyFile} has no answer for "${id}".`))
    return { id, category, messages: question[0] ?? [], functions, key: keys.get(id) }
  })
}

export function readBfcl(location: DataLocation): BfclSet {
  const reader = new DatasetReader(location, PINS.bfcl)
  const questions = CATEGORIES.flatMap((category) =>
    questionsOf(category, `BFCL_v4_${category}.json`, (file) => reader.text(`${BFCL_DATA}/${file}`)),
  )
  return { questions, dataset: reader.stamp() }
}

/** A folder in BFCL's layout, as `nil-bench export bfcl` writes one. */
export function readBfclFolder(folder: string): BfclSet {
  const files = existsSync(folder)
    ? readdirSync(folder)
        .filter((file) => /^BFCL_v\d+_.+\.json$/.test(file))
        .sort()
    : []
  if (files.length === 0)
    throw new UsageError(
      `${folder} has no BFCL_v4_<category>.json. Make one with \`npx nil-bench export bfcl\`.`,
    )
  const questions = files.flatMap((file) =>
    questionsOf(file.replace(/^BFCL_v\d+_|\.json$/g, ''), file, (name) => readText(join(folder, name))),
  )
  assertDistinctIds(questions.map(({ id, category }) => ({ id, where: `${folder}, ${category}` })))
  return { questions, dataset: { name: 'exported', checksum: sha256(JSON.stringify(questions)) } }
}

const RESULT_FILE = /(?:^|[\\/])BFCL_v\d+_([^\\/]+)_result\.json$/

/** The result files in a folder as BFCL writes it, at any depth, each with its category. */
export function resultFilesIn(folder: string): { path: string; category: string }[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .sort()
    .flatMap((file) => {
      const category = RESULT_FILE.exec(file)?.[1]
      return category ? { path: join(folder, file), category } : []
    })
}

/** What BFCL recorded for each question: its calls, or the text of a reply that had none. */
export function resultsOf(rows: readonly Row[]): { id: string; result: unknown; where: string }[] {
  const results = rows.map((row) => ({
    ...parseRow(z.object({ id: z.string(), result: z.unknown() }), row),
    where: row.where,
  }))
  assertDistinctIds(results)
  return results
}
