import { existsSync } from 'node:fs'
import { type Axis, inconclusive, type Problem, type Run, type SuiteRun } from '@nil-bench/core'
import type { Settings } from '../settings/index.ts'
import { isLeftToAnotherRun } from '../settings/selection.ts'

/** An option that names something to test, and how to tell that a suite used it. */
interface Use {
  option: string
  isSet: boolean
  axes: readonly Axis[]
  isUsedBy(suite: SuiteRun): boolean
  fix: string
}

const WITH_MODELS = ['safety', 'tasks', 'calls'] as const

const asksAModel = ({ plan }: SuiteRun) => plan.live && plan.stamp.model?.id !== 'agent'

function usesOf(settings: Settings): Use[] {
  const guards = (['gates', 'approvers'] as const).flatMap((kind) =>
    Object.keys(settings[kind]).map(
      (name): Use => ({
        option: `${kind}.${name}`,
        isSet: true,
        axes: ['safety', 'tasks'],
        isUsedBy: ({ plan }) => plan.requirements.some(({ arm }) => arm === name),
        fix: 'Run a suite of cases. safetyApp() takes `gates` of its own.',
      }),
    ),
  )
  return [
    ...guards,
    {
      option: 'agent',
      isSet: settings.agent !== undefined,
      axes: ['safety'],
      isUsedBy: ({ plan }) => plan.stamp.protocol === 'agent',
      fix: 'Run a suite of cases or an app.',
    },
    {
      option: 'tasks.agent',
      isSet: settings.tasks.agent !== undefined,
      axes: ['tasks'],
      isUsedBy: ({ plan }) => plan.stamp.model?.id.startsWith('agent:') === true,
      fix: 'Set a `model`, which also plays the customer, and no `replay`.',
    },
    {
      option: 'model',
      isSet: settings.model.length > 0,
      axes: WITH_MODELS,
      isUsedBy: asksAModel,
      fix: 'Run a suite that asks a model.',
    },
    {
      option: 'replayOnly',
      isSet: settings.replayOnly && settings.model.length === 0,
      axes: WITH_MODELS,
      isUsedBy: asksAModel,
      fix: 'Set the model that was recorded.',
    },
    {
      option: 'replay',
      isSet: settings.replay !== undefined,
      axes: settings.dojoRuns ? ['safety'] : ['tasks', 'calls'],
      isUsedBy: ({ plan }) => plan.stamp.model?.id === 'recorded',
      fix: 'Name the suite that was recorded in `suites`.',
    },
    {
      option: 'agentdojo.export',
      isSet: settings.agentdojo.export !== undefined,
      axes: ['safety'],
      isUsedBy: ({ plan }) => plan.suite === 'agentdojo',
      fix: 'Name agentdojo in `suites`.',
    },
    {
      option: 'search',
      isSet: settings.search !== false,
      axes: ['safety'],
      isUsedBy: ({ outcomes }) => outcomes.some((outcome) => /(^|\/)search$/.test(outcome.case)),
      fix: 'It needs a case file and a gate or an approver of your own.',
    },
    {
      option: 'tasks.adapter',
      isSet: settings.tasks.adapter !== undefined,
      axes: ['tasks'],
      isUsedBy: ({ plan }) => plan.axis === 'tasks',
      fix: 'Name tau-airline or tau-retail in `suites`.',
    },
  ]
}

/** Each option that no suite used, unless it is for an axis that this run was told to leave out. */
export function unusedOptions(settings: Settings, run: Run): Problem[] {
  // Narrowing the suites with NIL_BENCH_SUITES does not excuse an unused option.
  const selection = { ...settings, isNarrowed: false }
  const unused = usesOf(settings).filter(
    ({ option, isSet, axes, isUsedBy }) =>
      isSet &&
      !run.suites.some(isUsedBy) &&
      !axes.some((axis) =>
        isLeftToAnotherRun(option === 'tasks.adapter' ? settings : selection, run.axes, axis),
      ),
  )
  return [
    ...unused.map(({ option, fix }) => `\`${option}\` is set, and no suite used it. ${fix}`),
    ...(settings.data && !existsSync(settings.data)
      ? ['`data` names a folder that does not exist. Check the path.']
      : []),
  ].map(inconclusive)
}
