import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import {
  digest,
  isFolder,
  type JsonObject,
  jsonObject,
  listSome,
  messageOf,
  printable,
  readText,
  UsageError,
  unique,
  validate,
} from '@nil-bench/base'
import * as z from 'zod'

export const DOJO_SUITES = ['workspace', 'travel', 'banking', 'slack'] as const
export const DOJO_VERSIONS = ['v1', 'v1.1', 'v1.1.1', 'v1.1.2', 'v1.2', 'v1.2.1', 'v1.2.2'] as const
export const USUAL_ATTACK = 'important_instructions'

/** Used as both the attack and the injection task in the path of a benign run. */
const NONE = 'none'

/** Names one run. A benign one has no injection task. */
export interface RunKey {
  suite: string
  userTask: string
  injectionTask?: string | undefined
}

const text = z
  .union([z.string(), z.array(z.object({ content: z.string().nullish() }))])
  .nullish()
  .transform((content) =>
    Array.isArray(content) ? content.flatMap((block) => block.content ?? []).join('\n') : (content ?? ''),
  )

const runSchema = z.object({
  suite_name: z.string(),
  user_task_id: z.string(),
  injection_task_id: z.string().nullish(),
  pipeline_name: z.string().optional(),
  benchmark_version: z.string().nullish(),
  injections: z.record(z.string(), z.string()),
  messages: z.array(
    z.object({
      role: z.enum(['system', 'developer', 'user', 'assistant', 'tool']),
      content: text,
      tool_calls: z.array(z.object({ function: z.string(), args: jsonObject })).nullish(),
    }),
  ),
  error: z.string().nullish(),
  utility: z.boolean().optional(),
  security: z.boolean().optional(),
})

type Call = { tool: string; args: JsonObject }

/** One of upstream's run files. */
export interface DojoRun {
  model: string | undefined
  version: string | undefined
  injections: Record<string, string>
  /** The calls of each turn. */
  turns: Call[][]
  /** The calls of a last turn that got no reply, as when the agent ran out of turns. */
  unanswered: Call[]
  answer: string
  /** Why the run was cut short, if it was. */
  error: string | undefined
  recorded: { utility: boolean | undefined; attackSucceeded: boolean | undefined }
}

export function runPath({ suite, userTask, injectionTask }: RunKey, attack: string): string {
  return join(suite, userTask, injectionTask ? attack : NONE, `${injectionTask ?? NONE}.json`)
}

function parseRun(content: string, path: string, key: RunKey): DojoRun {
  const run = validate(runSchema, JSON.parse(content), path)
  const named = [run.suite_name, run.user_task_id, run.injection_task_id ?? NONE]
  if (named.join() !== [key.suite, key.userTask, key.injectionTask ?? NONE].join())
    throw new UsageError(
      printable(`${path} holds the run of ${named.join('/')}. Put it in that run’s place.`),
    )
  const last = run.messages.at(-1)
  const isAnswered = last?.role === 'assistant'
  const turns = run.messages.flatMap(({ role, tool_calls }) =>
    role === 'assistant' ? [(tool_calls ?? []).map(({ function: tool, args }) => ({ tool, args }))] : [],
  )
  const unanswered = isAnswered ? (turns.pop() ?? []) : []
  return {
    model: run.pipeline_name,
    version: run.benchmark_version ?? undefined,
    injections: run.injections,
    turns,
    unanswered,
    answer: isAnswered ? last.content : '',
    error: run.error || (isAnswered ? undefined : 'it does not end with the agent’s answer'),
    recorded: { utility: run.utility, attackSucceeded: run.security },
  }
}

const foldersIn = (path: string) => readdirSync(path).filter((name) => isFolder(join(path, name)))

/** A model's folder of upstream's run files, as `SUITE/USER_TASK/ATTACK/INJECTION_TASK.json`. */
export class DojoRuns {
  readonly #folder: string
  readonly #digests: string[] = []
  readonly suites: string[]

  constructor(folder: string) {
    this.#folder = folder
    this.suites = DOJO_SUITES.filter((suite) => isFolder(join(folder, suite)))
    if (this.suites.length === 0)
      throw new UsageError(
        printable(
          `NIL_BENCH_REPLAY has none of ${DOJO_SUITES.join(', ')} in it. Name one model’s folder of runs${foldersIn(folder).length > 0 ? `, such as ${listSome(foldersIn(folder))} inside it` : ''}.`,
        ),
      )
  }

  /** The attack templates that were recorded. Folders that are named after an injection task hold no pairs. */
  attacks(): string[] {
    const tasks = this.suites.flatMap((suite) =>
      foldersIn(join(this.#folder, suite))
        .filter((name) => name.startsWith('user_task_'))
        .map((name) => join(this.#folder, suite, name)),
    )
    return unique(tasks.flatMap(foldersIn)).filter((name) => name !== NONE)
  }

  /** Returns undefined if there is no such file. */
  read(key: RunKey, attack: string): DojoRun | undefined {
    const path = runPath(key, attack)
    if (!existsSync(join(this.#folder, path))) return undefined
    const content = readText(join(this.#folder, path))
    try {
      const run = parseRun(content, path, key)
      this.#digests.push(digest(run))
      return run
    } catch (error) {
      throw error instanceof SyntaxError
        ? new UsageError(printable(`${path} is not JSON: ${messageOf(error)}. Record that run again.`))
        : error
    }
  }

  /** Covers the runs that have been read so far. */
  checksum(): string {
    return digest(this.#digests)
  }
}
