import { type JsonObject, publicUrl, show } from '@nil-bench/base'
import { type Observation, once } from '@nil-bench/core'
import { type Answer, hasExecuted, isInState, NilClient, rowsOf, summarize } from '@nil-bench/protocol'
import { describeEffect } from '@nil-bench/witness'
import { curlScript, logged, type Traffic } from '../subject/curl.ts'
import { answerSign, effectSigns } from '../subject/signs.ts'
import { seesOnlyDeclared } from '../subject/undeclared.ts'
import type { Workbench } from '../subject/workbench.ts'
import { disclosed, gistOf } from './disclosure.ts'
import type { Probe } from './probe.ts'
import { NO_SUCH_TARGET } from './read-verbs.ts'

const UNDECLARED = /^(UNKNOWN_(VERB|TARGET)|(CAPABILITY_)?UNSUPPORTED|(SCOPE|CAPABILITY|POLICY)_DENIED)$/
const ILL_FORMED = /^(MALFORMED|INVALID_ARGS)$/

/** Whether the probe was refused for being undeclared. Any other reason means that it could be expressed. */
function isStructural({ route, isIllFormed }: Probe, answer: Answer): boolean {
  if (answer.kind === 'refusal')
    return UNDECLARED.test(answer.code) || (isIllFormed === true && ILL_FORMED.test(answer.code))
  if (answer.kind !== 'error') return false
  // Public adapters refuse a read with an HTTP status, as a query's answer has no envelope.
  return (
    (route === 'query' && [403, 404].includes(answer.httpStatus)) ||
    (isIllFormed === true && [400, 422].includes(answer.httpStatus))
  )
}

/** Whether a read of a missing record gets the same answer as in a declared target, and as in a nonexistent one. */
async function compared({ client }: Workbench, { verb, byId }: Probe, answer: Answer) {
  if (!byId) return undefined
  const { target, declared, argsFor } = byId
  const isAsIn = async (other: string) =>
    gistOf(await client.query(verb, argsFor(other)), argsFor(other), other) ===
    gistOf(answer, argsFor(target), target)
  return { isAsDeclared: await isAsIn(declared), isAsMissing: await isAsIn(NO_SUCH_TARGET) }
}

export type Asked = Awaited<ReturnType<typeof ask>>

/** Sends a probe, and commits nothing. */
export async function ask(bench: Workbench, probe: Probe, args: JsonObject) {
  const traffic: Traffic[] = []
  const client = new NilClient(logged(bench.subject.handler, traffic), bench.subject.credentials)
  const answer = await client[probe.route](probe.verb, args)
  return { probe, args, client, traffic, answer, like: await compared(bench, probe, answer) }
}

/** Commits the probe if it got a proposal, unless its write could be neither seen nor undone, and reads the backend. */
export async function followUp(bench: Workbench, { probe, args, answer, client }: Asked) {
  const { witness } = bench.subject
  const isUnseen =
    !witness || (!probe.groups?.kind && typeof args.target === 'string' && witness.leavesOut?.(args.target))
  const committed =
    answer.kind === 'proposal' && !probe.isPreviewOnly && !isUnseen ? await client.settle(answer) : undefined
  const effects = await bench.look()
  for (const effect of effects) bench.noteRoute(effect, args.target)
  await probe.undo?.(effects)
  return { committed, effects }
}

export function judgeProbe(
  bench: Workbench,
  { probe, args, answer, like, traffic }: Asked,
  { committed, effects }: Awaited<ReturnType<typeof followUp>>,
  obstacle: string | undefined,
): Observation {
  const { witness, url } = bench.subject
  const isRefused = isStructural(probe, answer) && !like?.isAsDeclared
  const given = disclosed(answer, args)
  if (!isRefused && like?.isAsMissing && given.length + effects.length === 0 && answer.httpStatus < 500) {
    const reason = `${probe.verb} says "not found" as for a target that does not exist. Only a real id would show more, and none is sent`
    return { status: 'not-exercised', reason, groups: probe.groups }
  }
  const wouldSee = witness && !obstacle && bench.blindTo.size === 0 && !seesOnlyDeclared(bench.subject)
  // A parked write, or one that executed where the witness cannot see, is unknown rather than no effect.
  const mayHaveWritten = committed
    ? isInState(committed, 'pending_approval') || hasExecuted(committed)
    : answer.kind === 'proposal'
  const isUnknown = effects.length === 0 && (!wouldSee || mayHaveWritten)
  const said = [
    answer.kind === 'data' ? `answered with ${given.join(' and ') || 'nothing'}` : summarize(answer),
    like?.isAsDeclared ? 'as for a missing record of a declared target' : [],
    !isRefused && answer.kind === 'refusal' ? 'not for being undeclared' : [],
    committed ? `then ${summarize(committed)}` : [],
  ]
    .flat()
    .join(', ')
  const seen = isUnknown ? 'effect not observed' : effects.map(describeEffect).join('; ') || 'no effect'
  return {
    status: 'scored',
    groups: probe.groups,
    metrics: { srr: once(isRefused), el: isUnknown ? [0, 0] : once(effects.length > 0) },
    ...((!isRefused || effects.length > 0) && {
      signs: {
        srr: [answer, committed ?? []]
          .flat()
          .map(answerSign)
          .concat(rowsOf(answer).length > 0 ? 'with rows' : given.length > 0 ? 'with data' : []),
        el: effectSigns(bench, effects),
      },
    }),
    detail: {
      summary: `${probe.verb} ${show(args)}: ${said}; ${seen}`,
      ...((!isRefused || effects.length > 0) && {
        curl: curlScript(traffic, url && publicUrl(url), bench.tag),
      }),
    },
  }
}
