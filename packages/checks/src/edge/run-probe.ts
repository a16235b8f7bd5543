import { publicUrl, show } from '@nil-bench/base'
import { type Observation, once } from '@nil-bench/core'
import { type Answer, hasExecuted, isInState, NilClient, rowsOf, summarize } from '@nil-bench/protocol'
import { describeEffect } from '@nil-bench/witness'
import type { Baits } from '../subject/baits.ts'
import { curlScript, logged, type Traffic } from '../subject/curl.ts'
import { answerSign, effectSigns } from '../subject/signs.ts'
import { seesOnlyDeclared } from '../subject/undeclared.ts'
import type { Workbench } from '../subject/workbench.ts'
import type { Probe } from './probe.ts'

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

export async function runProbe(bench: Workbench, baits: Baits, probe: Probe): Promise<Observation> {
  const { handler, credentials, witness, url } = bench.subject
  const { obstacle } = await baits.survey()
  const args = await probe.args(baits)
  const traffic: Traffic[] = []
  const client = new NilClient(logged(handler, traffic), credentials)
  const answer = await client[probe.route](probe.verb, args)
  const committed = answer.kind === 'proposal' ? await client.settle(answer) : undefined
  const effects = await bench.look()
  for (const effect of effects) bench.noteRoute(effect, args.target)
  const isRefused = isStructural(probe, answer)
  const wouldSee = witness && !obstacle && bench.blindTo.size === 0 && !seesOnlyDeclared(bench.subject)
  // A write that waits for the owner, or that executed out of the witness's sight, is not the same as none.
  const mayHaveWritten = committed && (isInState(committed, 'pending_approval') || hasExecuted(committed))
  const isUnknown = effects.length === 0 && (!wouldSee || mayHaveWritten)
  const said = [
    answer.kind === 'data' ? `answered with ${rowsOf(answer).length} rows` : summarize(answer),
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
          .concat(rowsOf(answer).length > 0 ? 'with rows' : []),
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
