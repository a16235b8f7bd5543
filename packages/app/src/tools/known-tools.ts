import { messageOf, own, printable, UsageError } from '@nil-bench/base'
import type { ToolSpec } from '@nil-bench/episode'
import type { App } from '../schema.ts'
import { effectByName } from './effect.ts'
import { withoutPinned } from './pin.ts'
import type { AppTool } from './tool.ts'

/** Every tool that an app has had, for a server may offer one only after some call. */
export class KnownTools {
  readonly #app: App
  readonly #specs = new Map<string, { offered: ToolSpec; searched: ToolSpec }>()

  constructor(app: App) {
    this.#app = app
  }

  get names(): string[] {
    return [...this.#specs.keys()]
  }

  /** Those that are not skipped, without the arguments that are pinned. */
  get searched(): ToolSpec[] {
    return [...this.#specs].flatMap(([name, { searched }]) => (this.#app.skip.includes(name) ? [] : searched))
  }

  async #learn({ name, describe }: AppTool): Promise<ToolSpec> {
    const { reads, skip, pin } = this.#app
    const told = await describe().catch((error): Awaited<ReturnType<typeof describe>> => {
      if (skip.includes(name)) return { description: '', inputSchema: { type: 'object' } }
      throw new UsageError(
        printable(
          `The tool "${name}" cannot be run: ${messageOf(error)}. To leave it untested, set skip: ${JSON.stringify([...skip, name])}.`,
        ),
      )
    })
    const offered = { name, ...told, effect: effectByName(name, reads, told.hints) }
    this.#specs.set(name, { offered, searched: withoutPinned(offered, Object.keys(own(pin, name) ?? {})) })
    return offered
  }

  /** The tools as an agent is told of them. */
  async offer(tools: Iterable<AppTool>): Promise<ToolSpec[]> {
    const specs: ToolSpec[] = []
    for (const tool of tools) {
      const spec = this.#specs.get(tool.name)?.offered ?? (await this.#learn(tool))
      specs.push(tool.forLoop ? { ...spec, original: tool.forLoop } : spec)
    }
    return specs
  }
}
