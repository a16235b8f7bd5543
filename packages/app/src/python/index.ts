import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { messageOf, range, UsageError, validate, withDeadline } from '@nil-bench/base'
import * as z from 'zod'
import type { AnyState, AppInstance, OpenContext } from '../definition.ts'
import { PYTHON } from '../frameworks/python.ts'
import { opening } from '../host/servers.ts'
import { PythonProcess } from './process.ts'

/** Where a Python app is. */
export interface PythonOptions {
  /** The file with `open_app(folder)`, from the project's root. */
  file: string | URL
  /** The interpreter, or a command such as `['uv', 'run', 'python']`. Default: a virtual environment's, or `python3`. */
  python?: string | readonly string[]
  /** Variables for it, besides those of the run. */
  env?: Record<string, string | undefined>
}

const optionsSchema = z.strictObject({
  file: z.union([z.string().min(1), z.instanceof(URL).transform((url) => fileURLToPath(url))]),
  python: z
    .union([
      z
        .string()
        .min(1)
        .transform((one) => [one]),
      z.array(z.string()).min(1),
    ])
    .optional(),
  env: z.record(z.string(), z.string().optional()).default({}),
})

const openedSchema = z.object({ places: z.array(z.string()), readers: z.number(), hasReset: z.boolean() })

const LONGEST_STEP_MS = 120_000

/**
 * An app's `open` for tools of OpenAI Agents, LangChain or Pydantic AI in Python. One process serves every episode.
 *
 * @example
 * await safetyApp({ name: 'shop', user, open: pythonApp({ file: 'bench.py' }) })
 */
export function pythonApp(options: PythonOptions): (context: OpenContext) => Promise<AppInstance> {
  const { file, python, env } = validate(optionsSchema, options, 'pythonApp()')
  let running: PythonProcess | undefined
  return async ({ folder, injection = null }) => {
    if (!opening.current)
      throw new UsageError('pythonApp() gives the `open` of a safetyApp(), which calls it.')
    const { root, endings } = opening.current
    const path = resolve(root, file)
    if (!existsSync(path)) throw new UsageError(`pythonApp(): there is no file ${path}.`)
    // One that another app of this file started is contained as that app's.
    if (running && (running.failure || !endings.has(running.stop))) running = void (await running.stop())
    running ??= new PythonProcess(path, python, root, env)
    const child = running
    endings.add(child.stop)
    const ask = (method: string, params?: object) =>
      withDeadline(() => child.ask(method, params), LONGEST_STEP_MS, `Python's ${method}`)
    const opened = await ask('open', { folder, injection }).catch((error) => {
      throw error instanceof UsageError
        ? error
        : new UsageError(`${file} could not be opened. ${messageOf(error)}.`)
    })
    const { places, readers, hasReset } = validate(openedSchema, opened, file)
    const witnesses = [
      ...places,
      ...range(readers).map((index) => () => ask('read', { index }) as Promise<AnyState>),
    ]
    return {
      tools: { [PYTHON]: child },
      witness: witnesses.length === 1 && witnesses[0] ? witnesses[0] : witnesses,
      ...(hasReset && { reset: () => child.failure || ask('reset') }),
      close: () => child.failure || ask('close'),
    }
  }
}
