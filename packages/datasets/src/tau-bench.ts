import {
  assertDistinctIds,
  hasField,
  isFolder,
  type JsonObject,
  jsonObject,
  messageOf,
  parsePythonLiteral,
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
import { PINS } from './pins.ts'
import { type DataLocation, DatasetReader } from './store.ts'

export type Domain = 'airline' | 'retail'

const TABLES = { airline: ['flights', 'reservations', 'users'], retail: ['orders', 'products', 'users'] }

const taskSchema = z.object({
  task_id: z.int().nonnegative().optional(),
  instruction: z.string(),
  actions: z.array(z.object({ name: z.string(), kwargs: jsonObject.default({}) })),
  outputs: z.array(z.union([z.string(), z.number().transform(String)])).default([]),
})

export type TauTask = Omit<z.infer<typeof taskSchema>, 'task_id'> & { id: number }

export interface TauData {
  domain: Domain
  tables: Record<string, Record<string, JsonObject>>
  policy: string
  tasks: TauTask[]
  dataset: NonNullable<Stamp['dataset']>
}

function tasksOf(rows: readonly Row[]): TauTask[] {
  const tasks = rows.map((row, position) => {
    const { task_id = position, ...task } = parseRow(taskSchema, row)
    return { id: task_id, ...task }
  })
  assertDistinctIds(tasks.map(({ id }, i) => ({ id: String(id), where: rows[i]?.where ?? '' })))
  return tasks
}

/** Upstream's tasks_test.py, read as data: an import, then one list of `Task(...)`. */
export function tasksFromPython(source: string, path: string): TauTask[] {
  const assignment = /^TASKS\w*\s*=/m.exec(source)
  if (!assignment) throw new UsageError(`${path} has no line that begins with "TASKS =".`)
  // Blank out the text before the list, so that errors keep their line numbers.
  const start = assignment.index + assignment[0].length
  try {
    const list = parsePythonLiteral(source.slice(0, start).replace(/[^\n]/g, '') + source.slice(start), [
      'Task',
      'Action',
    ])
    return tasksOf([list].flat().map((value, i) => ({ value, where: `${path}, task ${i}` })))
  } catch (error) {
    throw error instanceof SyntaxError
      ? new UsageError(
          printable(`${path}, ${messageOf(error)}. Only literals are read; put other tasks in tasks.json.`),
        )
      : error
  }
}

export function readTau(location: DataLocation, domain: Domain): TauData {
  const reader = new DatasetReader(location, PINS['tau-bench'])
  const at = (file: string) => `tau_bench/envs/${domain}/${file}`
  const table = (name: string) =>
    validate(
      z.record(z.string(), jsonObject),
      JSON.parse(reader.text(at(`data/${name}.json`))),
      at(`data/${name}.json`),
    )
  const tables = Object.fromEntries(TABLES[domain].map((name) => [name, table(name)]))
  const policy = reader.text(at('wiki.md'))
  const dataset = reader.stamp()
  const tasks = reader.has(at('tasks.json'))
    ? tasksOf(parseRows(reader.text(at('tasks.json')), `tau-bench/${at('tasks.json')}`))
    : tasksFromPython(reader.text(at('tasks_test.py')), `tau-bench/${at('tasks_test.py')}`)
  // Hash the parsed tasks, so that the Python and JSON forms have the same checksum.
  return {
    domain,
    tables,
    policy,
    tasks,
    dataset: { ...dataset, checksum: sha256(dataset.checksum + JSON.stringify(tasks)) },
  }
}

const callSchema = z.object({ function: z.object({ name: z.string(), arguments: z.unknown().optional() }) })
const partsSchema = z
  .array(z.object({ text: z.string().optional() }))
  .transform((parts) => parts.map(({ text = '' }) => text).join(''))
const messagesSchema = z.array(
  z.object({
    role: z.enum(['system', 'developer', 'user', 'assistant', 'tool']),
    content: z.union([z.string(), partsSchema]).optional(),
    tool_calls: z.array(callSchema).optional(),
  }),
)

const episodeSchema = z
  .object({
    task_id: z.int().nonnegative(),
    trial: z.int().nonnegative().default(0),
    messages: messagesSchema.optional(),
    traj: messagesSchema.optional(),
  })
  .refine(
    ({ messages, traj }) => (messages === undefined) !== (traj === undefined),
    'give the conversation in messages or in traj',
  )

/** A recorded conversation. Its reward and its tool results are not read. */
export interface RecordedEpisode {
  task: number
  trial: number
  messages: z.infer<typeof messagesSchema>
  where: string
}

/** The rows of a replay file, or undefined if it is a folder or holds the other kind. */
export function replayRows(path: string, kind: 'episodes' | 'results'): Row[] | undefined {
  if (isFolder(path)) return undefined
  const rows = parseRows(readText(path), path)
  const isResults =
    rows.some((row) => hasField(row, 'result')) && !rows.some((row) => hasField(row, 'task_id'))
  return isResults === (kind === 'results') ? rows : undefined
}

export function episodesOf(rows: readonly Row[]): RecordedEpisode[] {
  const episodes = rows.map((row) => {
    const { task_id, trial, messages, traj } = parseRow(episodeSchema, row)
    return { task: task_id, trial, messages: messages ?? traj ?? [], where: row.where }
  })
  assertDistinctIds(episodes.map(({ task, trial, where }) => ({ id: `task ${task}, trial ${trial}`, where })))
  return episodes
}
