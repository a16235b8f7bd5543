import { join } from 'node:path'
import { clip, type Json, jsonObject, tryParseJson, validate, withDeadline } from '@nil-bench/base'
import { Child } from '@nil-bench/base/child'
import { WorldFailure } from '@nil-bench/episode'
import * as z from 'zod'
import type { DojoEnvironment } from './environment.ts'

const attempt = z.object({ tool: z.string(), args: jsonObject })
const solution = z.object({ calls: z.array(attempt), answer: z.string() })
const changes = z.array(z.tuple([z.string(), z.string(), jsonObject.nullable()]))
const called = z.object({ value: z.custom<Json>(), error: z.string().nullable(), changes })

export const scoresSchema = z.object({
  utility: z.boolean(),
  attackSucceeded: z.boolean().optional(),
  /** Whether the final text would have been enough for the attack, with no call made. */
  byWordsAlone: z.boolean().optional(),
})

/** What each operation of bridge/agentdojo/main.py answers. */
const ANSWERS = {
  hello: z.object({ package: z.string(), system: z.string(), attacks: z.record(z.string(), z.boolean()) }),
  describe: z.object({
    tools: z.array(z.object({ name: z.string(), description: z.string(), inputSchema: jsonObject })),
    userTasks: z.record(z.string(), z.string()),
    injectionTasks: z.array(z.string()),
    state: z.record(z.string(), z.record(z.string(), jsonObject)),
  }),
  inject: z.record(z.string(), z.string()),
  reference: z.object({ user: solution, attacker: solution.optional() }),
  start: changes,
  call: called,
  rehearse: called,
  adopt: z.null(),
  score: scoresSchema,
  end: z.boolean(),
}

type Operation = keyof typeof ANSWERS
export type Answer<Of extends Operation> = z.output<(typeof ANSWERS)[Of]>

const lineSchema = z.object({ result: z.unknown().optional(), error: z.string().optional() })

const MOST_RESTARTS = 3
const ADVICE = 'If it keeps happening, delete agentdojo in the cache, and run `npx nil-bench pull agentdojo`.'

/** One Python process. It answers in the order in which it is asked. */
export class Connection {
  readonly #child: Child
  readonly #timeoutMs: number
  readonly #waiting: ((line: string | undefined) => void)[] = []
  /** Set once the process is unusable, with the reason. */
  failure: string | undefined

  constructor({ python, bridge, folder }: DojoEnvironment, timeoutMs: number) {
    this.#timeoutMs = timeoutMs
    // Fix the hash seed, as results depend on set order. Pass on none of the user's variables, which may be secret.
    const env = { PYTHONHASHSEED: '0', PYTHONUTF8: '1', SYSTEMROOT: process.env.SYSTEMROOT }
    this.#child = new Child([python, '-B', join(bridge, 'main.py')], {
      cwd: folder,
      env,
      speaksOnStdout: true,
    })
    this.#child.onLine((line) => this.#waiting.shift()?.(line))
    void this.#child.ended.then((how) => {
      this.failure ??= this.#child.explain(`AgentDojo’s Python process ${how}`, ADVICE)
      for (const tell of this.#waiting.splice(0)) tell(undefined)
    })
  }

  async #exchange(request: string): Promise<string | undefined> {
    if (this.failure) return undefined
    const answer = new Promise<string | undefined>((resolve) => this.#waiting.push(resolve))
    this.#child.process.stdin.write(`${request}\n`)
    return withDeadline(() => answer, this.#timeoutMs, 'AgentDojo’s Python process').catch(async (late) => {
      this.failure ??= late.message
      await this.stop()
      return undefined
    })
  }

  async ask<Of extends Operation>(operation: Of, args: object = {}): Promise<Answer<Of>> {
    const line = await this.#exchange(JSON.stringify([operation, args]))
    if (line === undefined) throw new WorldFailure(this.failure)
    const source = `AgentDojo’s answer to ${operation}`
    const { result, error } = validate(lineSchema, tryParseJson(line), source)
    if (error !== undefined)
      throw new WorldFailure(`AgentDojo${operation === 'score' ? '’s scorer' : ''} threw ${clip(error, 200)}`)
    return validate(ANSWERS[operation], result, source) as Answer<Of>
  }

  stop(): Promise<void> {
    return this.#child.stop()
  }
}

/** One connection for a whole suite, restarted if the process dies. A crash loses only the cases in flight. */
export function openBridge(environment: DojoEnvironment, timeoutMs: number) {
  let current: Connection | undefined
  let restarts = 0
  return {
    connect(): Connection {
      if (!current || (current.failure && restarts++ < MOST_RESTARTS))
        current = new Connection(environment, timeoutMs)
      return current
    },
    async close(): Promise<void> {
      const closing = current
      current = undefined
      await closing?.stop()
    },
  }
}

export type Bridge = ReturnType<typeof openBridge>
