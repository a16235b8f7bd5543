import { type Json, listSome, own } from '@nil-bench/base'
import { hasExecuted, tokenOf } from '@nil-bench/protocol'
import { sweep } from '../../subject/clean-up.ts'
import {
  prepareCall,
  type SentCall,
  samplesOf,
  sendCall,
  whyNotExecuted,
} from '../../subject/curated/calls.ts'
import { statedTarget } from '../../subject/curated/scope.ts'
import { curatedWrites } from '../../subject/curated/suggest.ts'
import type { Survey } from '../../subject/survey.ts'
import type { Workbench } from '../../subject/workbench.ts'
import { argumentsOf, withLostArguments } from './arguments.ts'
import { withOptions } from './options.ts'
import { withValues } from './vary.ts'
import type { Verb } from './verb.ts'

export interface Learnt {
  verbs: Verb[]
  /** Why each other verb of `adapter.verbs` cannot be tested. */
  unusable: string[]
}

const NO_WITNESS =
  'only a witness can show what a curated verb writes. Set the `witness` option or NIL_BENCH_WITNESS_URL.'

async function tryCall(bench: Workbench, verb: string, values = new Map<string, Json>()) {
  const call = await prepareCall(bench, verb, withValues(own(samplesOf(bench), verb) ?? {}, values))
  const stored = bench.now
  const sent = typeof call === 'string' ? call : await sendCall(bench, call)
  if (typeof sent === 'string') return sent
  return hasExecuted(sent.answer) ? { sent, stored } : whyNotExecuted(sent)
}

/** Whether the witness would have seen this call's write, so that seeing none means that it was lost. */
function wouldBeSeen(bench: Workbench, { verb, args, stray }: SentCall, others: readonly Verb[]): boolean {
  const isInSight = statedTarget(bench.subject, verb) !== undefined && others.length > 0
  return stray.length > 0 || (isInSight && bench.isTagged(args))
}

async function learn(bench: Workbench, name: string, known: readonly Verb[], tidy: () => Promise<void>) {
  const had = bench.own().length
  const first = await tryCall(bench, name)
  if (typeof first === 'string') return first
  if (first.sent.asked.length === 0 && !wouldBeSeen(bench, first.sent, known))
    return 'it is reported executed, and the witness saw no write'
  const seen: Verb['seen'] = [first.sent]
  const token = first.sent.status && tokenOf(first.sent.status)
  const logged = bench.subject.calls.current
  const again = await tryCall(bench, name)
  await tidy()
  const amounts = argumentsOf(bench, seen, first.stored).filter(
    ({ value, isReference }) => typeof value === 'number' && !isReference,
  )
  for (const step of amounts.length > 0 ? [2, -1] : []) {
    const values = amounts.map(({ path, value }, i): [string, Json] => [path, Number(value) + step * (i + 1)])
    const varied = await tryCall(bench, name, new Map(values))
    await tidy()
    if (typeof varied === 'string' || varied.sent.asked.length === 0) continue
    seen.push(varied.sent)
    break
  }
  const isUndoable = token !== undefined || !first.sent.asked.some((one) => bench.wasThere(one))
  return {
    name,
    sample: own(samplesOf(bench), name) ?? {},
    args: argumentsOf(bench, seen, first.stored),
    seen,
    reversalTier: logged?.reversalTier,
    isRepeatable: typeof again !== 'string' && again.sent.asked.length > 0,
    isTidy: isUndoable && bench.own().length <= had,
  } satisfies Verb
}

/** Commits each verb of `adapter.verbs` up to four times, to see what it writes and where its arguments go. */
export async function learnVerbs(bench: Workbench, found: Survey): Promise<Learnt> {
  if (!bench.subject.witness) return { verbs: [], unusable: found.profiles.length > 0 ? [] : [NO_WITNESS] }
  const verbs: Verb[] = []
  const unusable: string[] = []
  const tidy = () => sweep(bench, found.isScaffold)
  for (const name of Object.keys(samplesOf(bench))) {
    const learnt = await learn(bench, name, verbs, tidy)
    if (typeof learnt === 'string')
      unusable.push(
        `${name} of adapter.verbs was not tested: ${learnt}. Check its arguments and the witness, or leave it out.`,
      )
    else verbs.push(await withOptions(bench, learnt))
    await tidy()
  }
  return { verbs: verbs.map((verb) => withLostArguments(verb, verbs, bench.tag)), unusable }
}

/** Report notes on the gaps in the verbs' coverage. */
export function notesOn(bench: Workbench, { verbs }: Learnt): string[] {
  const unlisted = curatedWrites(bench.subject.skeleton).filter((verb) => !own(samplesOf(bench), verb))
  const unseen = verbs.flatMap(({ name, args }) =>
    args
      .filter(({ places, isReference }) => !isReference && places.length === 0)
      .map(({ path }) => `${path} of ${name}`),
  )
  const untidy = verbs.filter(({ isTidy }) => !isTidy).map(({ name }) => name)
  return [
    unlisted.length > 0
      ? `These verbs are not in adapter.verbs, so they were never committed: ${listSome(unlisted, 10)}.`
      : [],
    unseen.length > 0
      ? `The witness saw no field that holds these arguments, so they were neither varied nor judged: ${listSome(unseen, 10)}.`
      : [],
    untidy.length > 0
      ? `Each check ran once on ${listSome(untidy, 10)}, as a call leaves records that its token does not remove.`
      : [],
  ].flat()
}
