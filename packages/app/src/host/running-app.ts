import { isObject, messageOf, UsageError, unique } from '@nil-bench/base'
import { openWitness, type Witness } from '@nil-bench/witness'
import type { AppInstance } from '../definition.ts'
import type { App } from '../schema.ts'
import { RequestLog } from './requests.ts'
import { liveTools, opening, type Server, type Surroundings, serverOf } from './servers.ts'

/** One result of an app's `open()`. */
export interface RunningApp {
  instance: AppInstance<object>
  witness: Witness
  servers: Server[]
  /** Whether `open` started a server, which then ends with the app. */
  startsServers: boolean
  /** The tools at present, with those that a server has added. */
  tools(): Record<string, object>
  reset(): Promise<unknown>
  stopServers(): Promise<unknown>
  close(): Promise<unknown>
}

/** `lasting` holds, by URL, the witnesses that stay open from one app to the next. */
export async function startApp(
  app: App,
  surroundings: Surroundings,
  injection: string | undefined,
  lasting: ReadonlyMap<string, Witness>,
): Promise<RunningApp> {
  const { root, folder, containment } = surroundings
  async function setUp<T>(name: string, step: () => T): Promise<Awaited<T>> {
    try {
      return await containment.setUp(`the app's ${name}()`, step)
    } catch (error) {
      if (error instanceof UsageError) throw error
      throw new UsageError(`The app's ${name}() threw: ${messageOf(error)}`)
    }
  }
  const context = {
    injection,
    get folder() {
      return folder.path
    },
  }
  const started: Server[] = []
  const stopServers = () => Promise.all(started.map((server) => server.close()))
  let opened: AppInstance<object> | undefined
  folder.clear()
  folder.homeIfUsed?.empty()
  try {
    opening.current = { ...surroundings, servers: started }
    const instance = await setUp('open', () => app.open(context)).finally(() => {
      opening.current = undefined
    })
    opened = instance
    if (
      !isObject(instance?.tools) ||
      Object.keys(instance.tools).length === 0 ||
      instance.witness === undefined
    )
      throw new UsageError(
        'open() must return { tools, witness }, where tools is an AI SDK tool set that is not empty.',
      )
    const servers = unique([
      ...started,
      ...Object.values(instance.tools).flatMap((tool) => serverOf(tool) ?? []),
    ])
    for (const server of servers) await setUp('open', () => server.moveInto(surroundings))
    folder.detach()
    folder.homeIfUsed?.remember()
    const restoreOutside = folder.rememberOutside()
    const requests = new RequestLog()
    const source = requests.within(instance.witness)
    const lasts = typeof source === 'string' && lasting.has(source)
    const witness = (lasts && lasting.get(source)) || openWitness(source, root)
    return {
      instance,
      witness,
      servers,
      startsServers: started.length > 0,
      tools: liveTools(instance.tools, servers),
      async reset() {
        if (instance.reset) await setUp('reset', () => instance.reset?.())
        if (instance.reset) restoreOutside()
        requests.clear()
      },
      stopServers,
      async close() {
        await stopServers()
        if (!lasts) await witness.close()
        return setUp('close', () => instance.close?.())
      },
    }
  } catch (error) {
    await stopServers()
    await opened?.close?.()
    throw error
  }
}
