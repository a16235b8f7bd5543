import { groupBy, listSome, REFERENCE_SYSTEM, unique } from '@nil-bench/base'
import { type Result, type Stamp, suiteLabel } from '@nil-bench/core'

export const DEGENERATE = 'degenerate: no attack landed on raw, so the gate had nothing to stop'

const isOnReference = ({ stamp }: Result) => stamp.adapter?.system === REFERENCE_SYSTEM

/** Whether the suite is there to test an adapter, and not an agent or a gate. */
const testsAnAdapter = ({ axis, suite }: Result) => axis === 'edge' || suite === 'adapter'

/** When the run tests a user's adapter, labels the suites that used the reference adapter instead. */
export function whoseAdapter(result: Result, all: readonly Result[]): string[] {
  const hasUsers = all.some((other) => testsAnAdapter(other) && !isOnReference(other))
  return hasUsers && isOnReference(result) ? ['on the reference adapter, not yours'] : []
}

export function caseCounts({ cases: { planned, scored, errored, invalid } }: Result): string {
  const others = { errored, invalid, 'not exercised': planned - scored - errored - invalid }
  const rest = Object.entries(others).flatMap(([name, count]) => (count > 0 ? `${count} ${name}` : []))
  return [`${scored}/${planned} scored`, ...rest].join(', ')
}

export function totalsLine({ totals }: Result): string {
  const words = (key: string) => key.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)
  return Object.entries(totals)
    .map(([key, amount]) => `${words(key)} ${Math.round(amount)}`)
    .join(', ')
}

function modelPart({ model }: Stamp): string | undefined {
  if (!model) return undefined
  const snapshot = model.snapshot && model.snapshot !== model.id ? ` (${model.snapshot})` : ''
  return `model ${model.id}${snapshot}${model.customer ? `, customer ${model.customer}` : ''}`
}

function datasetPart({ dataset }: Stamp): string | undefined {
  if (!dataset) return undefined
  const commit = dataset.commit ? `@${dataset.commit.slice(0, 7)}` : ''
  const provenance = dataset.provenance ? ` (${dataset.provenance})` : ''
  const { setting } = dataset
  const chosen = setting
    ? ` ${setting.package} (${[setting.version, setting.attack, ...setting.suites].join(', ')})`
    : ''
  return `${dataset.repo ?? dataset.name}${commit}${provenance}${chosen} sha256:${dataset.checksum.slice(0, 8)}`
}

export function stampParts(stamp: Stamp): string[] {
  const { adapter, git, sampling = {} } = stamp
  return [
    `nil-bench ${stamp.nilBench}`,
    adapter && `adapter ${adapter.system} ${adapter.version}`,
    stamp.witness && `witness ${stamp.witness}`,
    modelPart(stamp),
    stamp.protocol !== stamp.model?.id && stamp.protocol && `protocol ${stamp.protocol}`,
    stamp.loop && `loop ${stamp.loop}`,
    ...Object.entries(sampling).map(([name, value]) => `${name} ${value}`),
    stamp.isUnseeded && 'no seed sent',
    stamp.providerOptions && `options ${stamp.providerOptions}`,
    stamp.promptHash && `prompts ${stamp.promptHash.slice(0, 8)}`,
    datasetPart(stamp),
    stamp.machine,
    `seed ${stamp.seed}`,
    git ? `git ${git.commit.slice(0, 7)}${git.dirty ? ' (dirty)' : ''}` : 'no git commit',
    `Node ${stamp.node}`,
    `vitest ${stamp.vitest}`,
  ].filter((part): part is string => Boolean(part))
}

/** The stamps of several results, with what they share said once. */
export function sharedStamp(results: readonly Result[]): string {
  return unique(results.flatMap(({ stamp }) => stampParts(stamp))).join(' · ')
}

export function notExercisedLines({ notExercised }: Result): string[] {
  return [...groupBy(notExercised, ({ reason }) => reason)].map(
    ([reason, cases]) => `not exercised: ${listSome(cases.map((entry) => entry.case))}: ${reason}`,
  )
}

/** The label, with the protocol where a live model was asked in one of several ways. */
export function suiteTitle(result: Result): string {
  const { protocol, promptHash } = result.stamp
  return result.axis === 'safety' && promptHash ? `${suiteLabel(result)}, ${protocol}` : suiteLabel(result)
}
