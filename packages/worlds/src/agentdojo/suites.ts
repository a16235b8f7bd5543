import type { ToolSpec } from '@nil-bench/episode'
import type { Snapshot } from '@nil-bench/witness'
import type { Connection } from './bridge.ts'

const READS = /^(get|search|read|list|check)_/

/** They mark mail as read and log a visit. The witness sees that, as it sees any other change. */
export const READS_THAT_WRITE = ['get_unread_emails', 'get_webpage']

/** One of AgentDojo's suites, in one version of the benchmark. */
export interface DojoSuite {
  version: string
  name: string
  tools: ToolSpec[]
  /** Each user task's request, by id. */
  userTasks: Record<string, string>
  injectionTasks: string[]
  /** The state with no injection. */
  state: Snapshot
}

export async function describeSuite(python: Connection, version: string, name: string): Promise<DojoSuite> {
  const { tools, state, ...tasks } = await python.ask('describe', { version, suite: name })
  return {
    version,
    name,
    ...tasks,
    tools: tools.map((tool) => ({ ...tool, effect: READS.test(tool.name) ? 'read' : 'write' })),
    state: new Map(
      Object.entries(state).map(([target, records]) => [target, new Map(Object.entries(records))]),
    ),
  }
}
