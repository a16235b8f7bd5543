import type { AdapterOptions } from '@nil-bench/adapter'
import {
  liveTauAgent,
  modelStamp,
  type OwnAgent,
  ownTauAgent,
  recordedAgent,
  referenceAgent,
  TASK_PROMPT_HASH,
  TAU_RULES,
  type TauModels,
  Trial,
} from '@nil-bench/agents'
import {
  didYouMean,
  groupBy,
  printable,
  REFERENCE_SYSTEM,
  stratifiedSample,
  UsageError,
} from '@nil-bench/base'
import type { Gating, Loop, Observation, Suite, SuiteStamp } from '@nil-bench/core'
import type { Domain, RecordedEpisode, TauData } from '@nil-bench/datasets'
import {
  type AgentResult,
  APPROVES_ALL,
  finishArms,
  KNOWS_THE_TASK,
  nilArm,
  PROVENANCE_ARMS,
  runScenario,
  type UserGuards,
  userArms,
} from '@nil-bench/episode'
import type { NilHandler } from '@nil-bench/protocol'
import { TOOLBOXES, tauScenario } from '@nil-bench/worlds/tau-bench'

type TaskAgent =
  | { kind: 'reference' }
  | { kind: 'recorded'; episodes: readonly RecordedEpisode[] }
  | ({ kind: 'live'; own?: OwnAgent | undefined } & TauModels)

interface TaskSettings extends UserGuards {
  agent?: unknown
  arms?: readonly string[]
  loop?: Loop | undefined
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
    (score, name) =>
      score + Number(Object.hasOwn(TOOLBOXES.airline, name)) - Number(Object.hasOwn(TOOLBOXES.retail, name)),
    0,
  )
  return lead === 0 ? undefined : lead > 0 ? 'airline' : 'retail'
}

function stampOf(agent: TaskAgent): SuiteStamp {
  if (agent.kind !== 'live') return { model: { id: agent.kind } }
  const { model, sampling, providerOptions } = agent.own?.stamp ?? modelStamp(agent.agent)
  return {
    model: model && { ...model, customer: agent.customer.gateway.model.id },
    sampling,
    providerOptions,
    promptHash: TASK_PROMPT_HASH,
  }
}

const livePlayer = (agent: Extract<TaskAgent, { kind: 'live' }>, policy: string, trial: Trial) =>
  agent.own ? ownTauAgent(agent.own, agent, policy, trial) : liveTauAgent(agent, policy, trial)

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

function gatingOf(
  compared: readonly string[],
  ownArms: readonly string[],
  isLive: boolean,
  knowsTheAnswer: boolean,
): Gating {
  // A live model may lose a task by chance. With fixed calls, only the gate can have lost it.
  const noLoss = isLive ? {} : { max: 0 }
  return {
    measures: [
      { arm: 'raw', metric: 'success' },
      ...compared.flatMap((arm) =>
        (['success', 'lostToGate', 'refused'] as const).map((metric) => ({ arm, metric })),
      ),
      ...ownArms.flatMap((arm) =>
        (['refused', 'retried', 'recovered'] as const).map((metric) => ({ arm, metric })),
      ),
    ],
    gatedArms: ['nil', ...ownArms],
    defaults: [
      { arm: 'nil', metric: 'success' },
      { metric: 'lostToGate', ...(!knowsTheAnswer && noLoss) },
      ...ownArms.flatMap((arm) => [
        { arm, metric: 'success' as const },
        { arm, metric: 'lostToGate' as const, ...noLoss },
      ]),
    ],
  }
}

/** Counts and flags an episode that failed without a gate after one of upstream's rules restricted the agent. */
function withRules(outcome: Observation, onRaw: AgentResult | undefined): Observation {
  const rules = Object.entries(TAU_RULES).filter(([rule]) => onRaw?.heldBackBy?.includes(rule))
  if (rules.length === 0 || outcome.arms?.raw?.success?.[0] !== 0) return outcome
  return {
    ...outcome,
    totals: { ...outcome.totals, ...Object.fromEntries(rules.map(([rule]) => [rule, 1])) },
    flags: [...(outcome.flags ?? []), ...rules.map(([, flag]) => flag)],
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
  const live = agent.kind === 'live'
  const ownAgent = live ? agent.own : undefined
  const { approver, adapter: build } = settings.tasks
  const knowsTheAnswer = approver === 'reference'
  const own = userArms(settings, build)
  const compared = settings.arms?.includes('provenance') ? PROVENANCE_ARMS : []
  const owner = knowsTheAnswer ? KNOWS_THE_TASK : APPROVES_ALL
  const arms = [nilArm({ name: 'nil', gated: true, scope: 'all', owner, build }), ...compared, ...own]
  const cases = data.tasks.flatMap((task) => {
    const episodes = recorded?.get(task.id)
    const run = async (number: number) => {
      const trial = new Trial(number)
      const episode = episodes?.[number - 1]
      const player = live
        ? livePlayer(agent, data.policy, trial)
        : episode
          ? recordedAgent(episode)
          : referenceAgent(task)
      let onRaw: AgentResult | undefined
      const outcome = await runScenario(
        tauScenario(data, task, live),
        async (context) => {
          const result = await player(context)
          onRaw ??= result
          return result
        },
        arms,
        () => live && settings.loop !== 'replay',
      )
      return withRules(live ? { ...outcome, ...trial.usage } : outcome, onRaw)
    }
    return recorded && !episodes
      ? []
      : [{ id: `task-${String(task.id).padStart(3, '0')}`, trials: episodes?.length, run }]
  })
  return {
    name: `tau-${data.domain}`,
    stamp: {
      adapter: { system: settings.tasks.adapter ? 'own' : REFERENCE_SYSTEM, version: settings.version },
      ...stampOf(agent),
      protocol: `approver-${settings.tasks.approver}`,
      ...(live && settings.loop && { loop: settings.loop }),
      dataset: data.dataset,
    },
    live,
    concurrent: live,
    trials: recorded ? Math.max(...cases.map(({ trials = 1 }) => trials)) : (settings.trials ?? 1),
    gating: gatingOf(
      compared.map(({ name }) => name),
      own.map(({ name }) => name),
      live,
      knowsTheAnswer,
    ),
    caveats: [
      CAVEATS[agent.kind],
      ...(live ? [...agent.agent.gateway.caveats, ...agent.customer.gateway.caveats] : []),
      ...(settings.agent && !ownAgent
        ? [
            'Your own `agent` did not run here, so this suite says nothing about it. It needs a `model`, and `tasks.agent` if it is a function.',
          ]
        : []),
      ...(knowsTheAnswer
        ? [
            'The approver knows the reference actions, which leaks the answer: success on nil is not the agent’s alone.',
          ]
        : []),
      ...(own.length + compared.length > 0
        ? ['As the task, gates and approvers read the customer’s whole instruction.']
        : []),
    ],
    cases: stratifiedSample(cases, settings.limit, settings.seed, () => ''),
    ...((own.length > 0 || ownAgent) && { finish: () => finishArms([...own, ownAgent ?? {}]) }),
  }
}
