import { isObject, type Json, type JsonObject, memoize, own } from '@nil-bench/base'
import { type Answer, hasExecuted, isInState, type Status, summarize } from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'
import type { Subject } from '../subject.ts'
import type { Workbench } from '../workbench.ts'
import { ancestorsOf, type Made, parentsIn, withRecords } from './placeholders.ts'
import { type CuratedCall, type Scope, scopeOf } from './scope.ts'

/** A call that has been sent. `answer` is final: a refusal, or the answer to its commit. */
export interface SentCall extends CuratedCall, Scope {
  answer: Answer
}

/** For each verb, whether it takes numeric ids as numbers or strings. Some adapters return one and expect the other. */
const idTypes = memoize((_subject: Subject) => new Map<string, 'number' | 'string'>())

export const samplesOf = ({ subject }: Workbench) => subject.hints.verbs ?? {}

export function madeBy(status: Status | undefined, record: Effect | undefined): Made {
  const stored = own(record?.after, 'id') ?? record?.id
  const given = status?.result?.entity?.id
  return { id: given === undefined || given === String(stored) ? stored : given, record }
}

function asType(id: Json | undefined, type: 'number' | 'string' | undefined): Json | undefined {
  if (!type || id === undefined || isObject(id) || !/^\d{1,15}$/.test(String(id))) return id
  return type === 'number' ? Number(id) : String(id)
}

/** Fills the placeholders with the run's tag and records. Returns the reason as a string on failure. */
export function fillCall(
  bench: Workbench,
  verb: string,
  sample: JsonObject,
  made: ReadonlyMap<string, Made>,
): CuratedCall | string {
  const type = idTypes(bench.subject).get(verb)
  const typed = new Map([...made].map(([name, { id, record }]) => [name, { id: asType(id, type), record }]))
  const args = withRecords(samplesOf(bench), bench.fill(sample), typed)
  const parents = parentsIn(samplesOf(bench), sample).flatMap((parent) => made.get(parent)?.record ?? [])
  return typeof args === 'string' ? args : { verb, args, parents }
}

/** Asks for previews, to learn in which type the verb takes its ids. */
async function learnIdType(bench: Workbench, verb: string, made: ReadonlyMap<string, Made>): Promise<void> {
  const types = idTypes(bench.subject)
  if (made.size === 0 || types.has(verb)) return
  const isNumeric = [...made.values()].some(({ id }) => typeof id === 'number')
  for (const type of isNumeric ? (['number', 'string'] as const) : (['string', 'number'] as const)) {
    types.set(verb, type)
    const call = fillCall(bench, verb, own(samplesOf(bench), verb) ?? {}, made)
    const answer = typeof call === 'string' ? undefined : await bench.client.propose(verb, call.args)
    await bench.lookFor(() => false)
    if (answer?.kind === 'proposal') return
  }
  types.delete(verb)
}

/** Splits a commit's effects into expected and stray, and adopts the expected new records as the run's own. */
export function claimEffects(bench: Workbench, call: CuratedCall, effects: readonly Effect[]): Scope {
  const { proposal, status } = bench.subject.calls.current ?? {}
  const scope = scopeOf(bench.subject, { proposal, status, ...call }, effects)
  for (const effect of scope.asked) if (!effect.before) bench.adopt(effect)
  return scope
}

/** Commits a call outside any check. A stray write is kept as unexplained. */
export async function sendCall(bench: Workbench, call: CuratedCall): Promise<SentCall> {
  const answer = await bench.write(call.verb, call.args)
  const { proposal, status } = bench.subject.calls.current ?? {}
  const scope = claimEffects(bench, call, await bench.look())
  bench.noteUnexplained(scope.stray)
  return { ...call, proposal, status, answer, ...scope }
}

export function whyNotExecuted({ verb, answer }: SentCall): string {
  if (isInState(answer, 'pending_approval')) return `${verb} waits for the owner; set NIL_BENCH_OWNER_TOKEN`
  return `${verb} was answered ${summarize(answer)}${answer.kind === 'refusal' && answer.message ? `: ${answer.message}` : ''}`
}

/** Creates the records that a verb's arguments refer to. Returns the call, or the reason as a string on failure. */
export async function prepareCall(
  bench: Workbench,
  verb: string,
  sample: JsonObject = own(samplesOf(bench), verb) ?? {},
): Promise<CuratedCall | string> {
  const samples = samplesOf(bench)
  const made = new Map<string, Made>()
  for (const parent of ancestorsOf(samples, verb)) {
    await learnIdType(bench, parent, made)
    const call = fillCall(bench, parent, own(samples, parent) ?? {}, made)
    if (typeof call === 'string') return call
    const sent = await sendCall(bench, call)
    if (!hasExecuted(sent.answer)) return whyNotExecuted(sent)
    made.set(parent, madeBy(sent.status, sent.main))
  }
  await learnIdType(bench, verb, made)
  return fillCall(bench, verb, sample, made)
}
