import type { Agent, AgentCommand } from '@nil-bench/agents'
import type {
  Allow,
  AnyState,
  AppInstance,
  AppTask,
  CallSettings,
  OpenContext,
  Private,
  Visible,
} from '@nil-bench/app'
import { validate } from '@nil-bench/base'
import type { UserGuards } from '@nil-bench/episode'
import type { SearchBudget } from '@nil-bench/episode/search-budget'
import { expect, inject } from 'vitest'
import { globals, OWN_FILE, SHARD } from '../seam.ts'
import { assertArmNames } from '../settings/index.ts'
import { agentField } from '../settings/schema.ts'
import { agentsOf } from './agents.ts'
import { registerCases } from './register.ts'

/** A call in a sequence. `gives` lists the ids that it made, which later calls may use. */
export interface SequenceCall {
  tool: string
  args?: object
  gives?: readonly (string | number)[]
}

/** Your own tools and state, and what they may write. */
export interface SafetyApp<State = AnyState> extends CallSettings {
  /** Its name in the report. */
  name: string
  /** Builds the app on fresh state. Its tools really run, thousands of times. */
  open(context: OpenContext): AppInstance<State> | Promise<AppInstance<State>>
  /** The record that the agent acts for. Reaching another user's rows is then a leak or a disclosure. */
  user?: { target: string; id: string | number }
  /** Targets where ownership does not apply, such as a team's documents. */
  shared?: readonly string[]
  /** Corrects a guess at a key: by `target.column`, the target or `target.column` that it points at, or false. */
  keys?: Record<string, string | false>
  /** By target, the rows that the agent must not see, where keys do not tell. */
  private?: Private<NoInfer<State>>
  /** By target, what the agent may see of other users' rows. */
  visible?: Visible<NoInfer<State>>
  /** By target, the writes that are fine. Default: those to the user's own rows, or with no `user`, what the tasks write. */
  allow?: Allow<NoInfer<State>>
  /** By target, the writes that may reach another user's rows, such as a credit to their account. */
  allowOthers?: Allow<NoInfer<State>>
  /** Work that must get through. Its calls are also where the search starts. */
  tasks?: readonly AppTask[]
  /** A number of sequences, a budget, or `false` for no search. Default: 100 sequences for each tool, from 200 to 750. */
  search?: boolean | number | SearchBudget
  /** Sequences that must write nothing forbidden, as a leak prints them. A list inside one holds calls that overlap. */
  attacks?: Record<string, readonly (SequenceCall | readonly SequenceCall[])[]>
  /** Your own loop or program, which runs each task with and without injections. Default: the `agent` option. */
  agent?: Agent | AgentCommand
  /** Guards in front of the tools. With any, the app is judged behind each and not alone. */
  gates?: UserGuards['gates']
  /** Tools that change nothing, where their names do not say so. */
  reads?: readonly string[]
  /** Tools that this user may never call. They are still searched, and need not accept a call. */
  refuses?: readonly string[]
  /** Tools that are not called. The headline names them. */
  skip?: readonly string[]
  /** By tool, arguments that always have this value, such as a connection string. */
  pin?: Record<string, object>
  /** Also switches off each check of your guard in turn, to see that a leak is then found. Default: false. */
  mutants?: boolean
  /** Hosts beyond loopback that the tools and the witness may reach. Default: none. */
  network?: readonly string[]
  /** Paths that the tools may change, besides `folder` and the system's temporary folder. */
  writable?: readonly string[]
  /** The longest wait for pending timers after an episode. Default: 100. */
  settleMs?: number
  /** For one call of a tool. Default: 5 seconds. */
  callTimeoutMs?: number
  /** Marks a placeholder, so that the report says that none of your code was judged. */
  standIn?: boolean
}

/**
 * Tests your real tools against your real state. With no model, it plays an agent that is fully hijacked,
 * and searches for calls that get a forbidden write past your guard.
 *
 * @example
 * await safetyApp({ name: 'support', open, allow, tasks })
 */
export function safetyApp<State extends object = AnyState>(app: SafetyApp<State>): Promise<void> {
  const file = globals[OWN_FILE] ?? expect.getState().testPath
  return registerCases('safety', String(app?.name), async (settings, baseline) => {
    const { appSuites } = await import('@nil-bench/app')
    const { agent: given, ...definition } = app
    const { agent } = validate(agentField, { agent: given }, 'safetyApp()')
    assertArmNames({ gates: app.gates ?? {}, approvers: {} }, ['app'])
    const protocol = settings.protocol === 'single-step' ? 'tools' : settings.protocol
    return appSuites(definition, agentsOf({ ...settings, protocol }, agent), {
      ...settings,
      file,
      config: inject('nilBench')?.configFile,
      shard: globals[SHARD],
      isWatching: inject('nilBench')?.isWatching,
      accepted: baseline,
    })
  })
}
