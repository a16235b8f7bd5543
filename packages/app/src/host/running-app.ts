import { messageOf, UsageError, unique } from '@nil-bench/base'
import { openWitness, type Witness } from '@nil-bench/witness'
import type { AppInstance, CallSettings } from '../definition.ts'
import type { App } from '../schema.ts'
import type { Entry } from '../tools/tool.ts'
import { entriesOf } from '../tools/toolbox.ts'
import { RequestLog } from './requests.ts'
import { liveTools, type Opened, opening, type Server, type Surroundings, serverOf } from './servers.ts'

/** One result of an app's `open()`. */
export interface RunningApp {
  instance: AppInstance<object>
  settings: CallSettings
  witness: Witness
  requests: RequestLog
  servers: Server[]
  /** Whether `open` started a server, which then ends with the app. */
  startsServers: boolean
  /** Whether its `reset` lets it serve another episode. */
  canBeReused(): boolean
  /** The tools at present, with those that a server has added. */
  tools(): readonly Entry[]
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
    const own: Opened = { ...surroundings, servers: started }
    opening.current = own
    const instance = await setUp('open', () => app.open(context)).finally(() => {
      opening.current = undefined
    })
    opened = instance
    if (Object(instance?.tools) !== instance?.tools || instance?.witness === undefined)
      throw new UsageError('open() must return { tools, witness }, with the tools in a list or a record.')
    const settings = { ...app, ...instance }
    const tools = entriesOf(instance.tools, settings)
    const servers = unique([...started, ...tools.flatMap(([, tool]) => serverOf(Object(tool)) ?? [])])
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
      settings,
      witness,
      requests,
      servers,
      canBeReused: () => instance.reset !== undefined && !own.mustReopen,
      startsServers: started.length > 0,
      tools: liveTools(tools, servers),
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
