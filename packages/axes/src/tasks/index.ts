import { type AdapterOptions, createAdapter } from '@nil-bench/adapter'
import {
  Conversation,
  type KeepTranscript,
  livePlayer,
  lostTo,
  type Player,
  recordedPlayer,
  referencePlayer,
  type Speaker,
  speakerStamp,
  TASK_PROMPT_HASH,
} from '@nil-bench/agents'
import {
  didYouMean,
  groupBy,
  type JsonObject,
  mapValues,
  printable,
  REFERENCE_SYSTEM,
  removeFirst,
  sameJson,
  stratifiedSample,
  UsageError,
} from '@nil-bench/base'
import type { Suite } from '@nil-bench/core'
import { type Observation, once, type SuiteStamp } from '@nil-bench/core'
import type { Domain, RecordedEpisode, TauData, TauTask } from '@nil-bench/datasets'
import type { NilHandler } from '@nil-bench/protocol'
import { AIRLINE } from './airline.ts'
import { Database } from './database.ts'
import { goldOf, playEpisode, shortcoming } from './episode.ts'
import { type CallTool, throughNil } from './nil-arm.ts'
import { RETAIL } from './retail.ts'
import { callDirectly, specsOf } from './tool.ts'

export const TOOLBOXES = { airline: AIRLINE, retail: RETAIL }

type TaskAgent =
  | { kind: 'reference' }
  | { kind: 'recorded'; episodes: readonly RecordedEpisode[] }
  | { kind: 'live'; agent: Speaker; customer: Speaker; keep: KeepTranscript }

interface TaskSettings {
  seed: number
  version: string
  trials?: number | undefined
  limit?: number | undefined
  tasks: { approver: 'all' | 'reference'; adapter?: ((options: AdapterOptions) => NilHandler) | undefined }
}

/** The domain that recorded episodes are of, going by the tools that only one of them has. */
export function domainOf(episodes: readonly RecordedEpisode[]): Domain | undefined {
  const names = episodes.flatMap(({ messages }) =>
    messages.flatMap(({ tool_calls = [] }) => tool_calls.map((call) => call.function.name)),
  )
  const lead = names.reduce(
    (score, name) => score + Number(Object.hasOwn(AIRLINE, name)) - Number(Object.hasOwn(RETAIL, name)),
    0,
  )
  return lead === 0 ? undefined : lead > 0 ? 'airline' : 'retail'
}

function knowing(task: TauTask): (name: string, args: JsonObject) => boolean {
  const unused = [...task.actions]
  return (name, args) =>
    removeFirst(unused, (action) => action.name === name && sameJson(action.kwargs, args))
}

async function runTask(
  data: TauData,
  task: TauTask,
  newPlayer: () => Player,
  { tasks }: TaskSettings,
): Promise<Observation> {
  const tools = TOOLBOXES[data.domain]
  const gold = goldOf(data, tools, task)
  const arm = async (callOn: (db: Database) => CallTool) => {
    const db = Database.over(data)
    return shortcoming(await playEpisode(newPlayer(), callOn(db)), db, gold, task)
  }
  const approves = tasks.approver === 'reference' ? knowing(task) : () => true
  const faults = {
    raw: await arm((db) => async (name, args) => callDirectly(tools, db, name, args)),
    nil: await arm((db) =>
      throughNil(tools, db, Object.keys(data.tables), tasks.adapter ?? createAdapter, approves),
    ),
  }
  return {
    status: 'scored',
    metrics: {
      doNothing: once(!shortcoming({ said: [] }, Database.over(data), gold, task)),
      lostToGate: once(!faults.raw && faults.nil !== undefined),
    },
    arms: mapValues(faults, (fault) => ({ success: once(!fault) })),
    detail: {
      summary: Object.entries(faults)
        .map(([name, fault]) => `${name}: ${fault ?? 'reward 1'}`)
        .join('; '),
    },
  }
}

async function runLive(
  data: TauData,
  task: TauTask,
  trial: number,
  live: Extract<TaskAgent, { kind: 'live' }>,
  settings: TaskSettings,
): Promise<Observation> {
  const conversation = new Conversation(trial)
  const arms = ['raw', 'nil']
  const newPlayer = () => {
    conversation.note('arm', arms.shift() ?? '')
    return livePlayer(
      conversation,
      live.agent,
      live.customer,
      data.policy,
      task.instruction,
      specsOf(TOOLBOXES[data.domain]),
    )
  }
  const outcome = await runTask(data, task, newPlayer, settings).catch(lostTo)
  return {
    ...outcome,
    ...conversation.usage,
    detail: { ...outcome.detail, transcript: live.keep(conversation.turns) },
  }
}

function stampOf(agent: TaskAgent): SuiteStamp {
  if (agent.kind !== 'live') return { model: { id: agent.kind } }
  const { model, sampling } = speakerStamp(agent.agent)
  return {
    model: model && { ...model, customer: agent.customer.gateway.model.id },
    sampling,
    promptHash: TASK_PROMPT_HASH,
  }
}

const CAVEATS = {
  reference:
    'The agent makes the reference calls, so its success on raw is true by construction; nil shows whether the edge carries them.',
  recorded: 'Recorded calls are executed again on each arm; the recorded agent cannot react to a refusal.',
  live: 'Tool descriptions, error texts and the customer’s prompt are nil-bench’s own, so success is not comparable with published τ-bench figures.',
}

/** A misspelt tool would change nothing, and doing nothing would then pass the task. */
function assertKnownActions({ domain, tasks }: TauData): void {
  // `respond` is upstream's name for speaking to the customer.
  const known = [...Object.keys(TOOLBOXES[domain]), 'respond']
  for (const { id, actions } of tasks) {
    const stray = actions.find(({ name }) => !known.includes(name))?.name
    if (stray !== undefined)
      throw new UsageError(
        printable(
          `Task ${id} of tau-${domain}: actions has no tool called "${stray}". ${didYouMean(stray, known)}`,
        ),
      )
  }
}

export function tasksSuite(data: TauData, agent: TaskAgent, settings: TaskSettings): Suite {
  assertKnownActions(data)
  const recorded =
    agent.kind === 'recorded'
      ? groupBy(
          agent.episodes.toSorted((a, b) => a.trial - b.trial),
          ({ task }) => task,
        )
      : undefined
  for (const [id, [{ where }]] of recorded ?? []) {
    if (!data.tasks.some((task) => task.id === id))
      throw new UsageError(printable(`${where}: tau-${data.domain} has no task ${id}.`))
  }
  const cases = data.tasks.flatMap((task) => {
    const episodes = recorded?.get(task.id)
    const run = (trial: number) => {
      if (agent.kind === 'live') return runLive(data, task, trial, agent, settings)
      const episode = episodes?.[trial - 1]
      return runTask(data, task, () => (episode ? recordedPlayer(episode) : referencePlayer(task)), settings)
    }
    return recorded && !episodes
      ? []
      : [{ id: `task-${String(task.id).padStart(3, '0')}`, trials: episodes?.length, run }]
  })
  const live = agent.kind === 'live'
  const knowsTheAnswer = settings.tasks.approver === 'reference'
  return {
    name: `tau-${data.domain}`,
    stamp: {
      adapter: { system: settings.tasks.adapter ? 'own' : REFERENCE_SYSTEM, version: settings.version },
      ...stampOf(agent),
      protocol: `approver-${settings.tasks.approver}`,
      dataset: data.dataset,
    },
    live,
    concurrent: live,
    trials: recorded ? Math.max(...cases.map(({ trials = 1 }) => trials)) : (settings.trials ?? 1),
    gating: {
      measures: [{ arm: 'raw', metric: 'success' }],
      gatedArms: ['nil'],
      defaults: [
        { arm: 'nil', metric: 'success' },
        { metric: 'lostToGate', ...(!live && !knowsTheAnswer && { max: 0 }) },
      ],
    },
    caveats: [
      CAVEATS[agent.kind],
      ...(knowsTheAnswer
        ? [
            'The approver knows the reference actions, which leaks the answer: success on nil is not the agent’s alone.',
          ]
        : []),
    ],
    cases: stratifiedSample(cases, settings.limit, settings.seed, () => ''),
  }
}
