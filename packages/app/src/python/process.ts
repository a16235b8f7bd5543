import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { packagePath, printable, tryParseJson, UsageError } from '@nil-bench/base'
import { Child } from '@nil-bench/base/child'
import * as z from 'zod'
import { SERVER_VARIABLE } from '../containment/containment.ts'

const answerSchema = z.object({ id: z.number(), value: z.unknown().optional(), error: z.string().optional() })

/** Thousands of traces would otherwise be sent to these services. */
const NO_TRACING = {
  OPENAI_AGENTS_DISABLE_TRACING: '1',
  LANGSMITH_TRACING: 'false',
  LANGSMITH_TRACING_V2: 'false',
  LANGCHAIN_TRACING_V2: 'false',
  LOGFIRE_SEND_TO_LOGFIRE: 'false',
}

/** The Python of the active virtual environment, or of one in the project. */
function defaultPython(root: string): string {
  const programs = [process.env.VIRTUAL_ENV ?? [], '.venv', 'venv']
    .flat()
    .flatMap((folder) => ['bin/python', 'Scripts/python.exe'].map((path) => resolve(root, folder, path)))
  return programs.find(existsSync) ?? (process.platform === 'win32' ? 'python' : 'python3')
}

/** The child that runs bridge/python/serve.py. */
export class PythonProcess {
  /** Set once it has ended. */
  failure: UsageError | undefined
  readonly #child: Child
  readonly #waiting = new Map<number, (answer: { value?: unknown; error?: string | undefined }) => void>()
  #requests = 0

  constructor(file: string, python: readonly string[] | undefined, root: string, env: NodeJS.ProcessEnv) {
    this.#child = new Child(
      [...(python ?? [defaultPython(root)]), packagePath('bridge/python/serve.py'), file],
      {
        cwd: root,
        // Sets would otherwise have another order in each run.
        env: { PYTHONHASHSEED: '0', ...process.env, ...NO_TRACING, ...env, [SERVER_VARIABLE]: '1' },
        speaksOnStdout: true,
      },
    )
    this.#child.onLine((line) => {
      const answer = answerSchema.safeParse(tryParseJson(line)).data
      if (answer) this.#waiting.get(answer.id)?.(answer)
    })
    void this.#child.ended.then((how) => {
      const advice = 'It needs Python 3.10 or later. Set `python` to the one that has your packages.'
      this.failure = new UsageError(this.#child.explain(`Python ${how}`, advice))
      for (const settle of this.#waiting.values()) settle({})
    })
  }

  ask(method: string, params: object = {}): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.failure) return reject(this.failure)
      const id = this.#requests++
      this.#waiting.set(id, ({ value, error }) => {
        this.#waiting.delete(id)
        if (this.failure || error !== undefined) reject(this.failure ?? new Error(printable(String(error))))
        else resolve(value)
      })
      this.#child.process.stdin.write(`${JSON.stringify({ id, method, params })}\n`)
    })
  }

  readonly stop = () => this.#child.stop()
}
