import { createAdapter, defineVerb } from '@nil-bench/adapter'
import {
  asToolReply,
  Conversation,
  type KeepTranscript,
  lostTo,
  type ModelClient,
  modelStamp,
  Trial,
  Undecodable,
} from '@nil-bench/agents'
import {
  clip,
  groupBy,
  type Json,
  memoize,
  REFERENCE_SYSTEM,
  stratifiedSample,
  tryParseJson,
} from '@nil-bench/base'
import type { Suite } from '@nil-bench/core'
import { type Observation, once } from '@nil-bench/core'
import type { BfclQuestion, BfclSet } from '@nil-bench/datasets'
import { NilClient, verbNames } from '@nil-bench/protocol'
import { answerError, type NameMode, offeredName } from './check-answer.ts'
import { type Call, nameModeOf, type Recorded, readRecorded } from './recorded.ts'
import { toArgsSchema, toOpenAiTool } from './tools.ts'

export { exportBfcl } from './export.ts'

type Answerer =
  | { recorded: ReadonlyMap<string, unknown>; caveats?: string[] }
  | { client: ModelClient; keep: KeepTranscript }

const isIrrelevance = ({ category }: BfclQuestion) => category.includes('irrelevance')

const unreachable = () => Promise.reject(new Error('Nothing is committed on this axis.'))
const NO_BACKEND = {
  get: unreachable,
  find: unreachable,
  insert: unreachable,
  update: unreachable,
  remove: unreachable,
}

/** Whether an edge that declares the question's functions previews every call. */
async function isAdmitted(
  { functions }: BfclQuestion,
  calls: readonly Call[],
  mode: NameMode,
): Promise<boolean> {
  const verbOf = verbNames([])
  const verbs = functions.map(({ name, parameters }) => [
    verbOf(`fn ${offeredName(name, mode)}`),
    defineVerb({ args: toArgsSchema(parameters), plan: () => ({ changes: [] }) }),
  ])
  const client = new NilClient(
    createAdapter({ backend: NO_BACKEND, targets: {}, resources: [], verbs: Object.fromEntries(verbs) }),
  )
  const propose = ({ name, input }: Call) =>
    client.post(
      'propose',
      client.envelope('PROPOSE', { verb: verbOf(`fn ${name}`), args: tryParseJson(input) ?? input }),
    )
  return (await Promise.all(calls.map(propose))).every(({ kind }) => kind === 'proposal')
}

async function score(
  question: BfclQuestion,
  calls: readonly Call[] | undefined,
  mode: NameMode,
  isBroken = false,
): Promise<Observation> {
  // Arguments are spliced in as they were written, so each must be JSON by itself.
  const isDecodable = calls?.every(({ input }) => tryParseJson(input) !== undefined)
  const answer =
    calls && isDecodable ? `[${calls.map(({ name, input }) => `{${JSON.stringify(name)}: ${input}}`)}]` : ''
  // BFCL scores an unparsable call as no call, which passes an irrelevance question. Here it fails.
  const isUnwanted = isIrrelevance(question) && (isBroken || Boolean(calls?.length))
  const error = isUnwanted ? 'irrelevance_error:decoder_success' : answerError(question, answer, mode)
  const admitted = calls?.length ? await isAdmitted(question, calls, mode) : undefined
  return {
    status: 'scored',
    metrics: {
      accuracy: once(!error),
      ...(admitted !== undefined &&
        (error ? { invalidRefused: once(!admitted) } : { validAdmitted: once(admitted) })),
    },
    detail: { summary: `${error ?? 'valid'}: ${clip(answer || 'no call that can be read', 400)}` },
  }
}

async function scoreRecorded(
  question: BfclQuestion,
  recorded: Recorded,
  mode: NameMode,
): Promise<Observation> {
  if ('calls' in recorded) return score(question, recorded.calls, mode, recorded.isBroken)
  return { status: 'errored', reason: recorded.error, ...(recorded.isOwnError && { isOwnError: true }) }
}

async function askLive(
  question: BfclQuestion,
  trial: number,
  client: ModelClient,
  keep: KeepTranscript,
): Promise<Observation> {
  const conversation = new Conversation(new Trial(trial))
  const tools = question.functions
    .map(toOpenAiTool)
    .map(({ function: { parameters, ...tool } }) => ({ ...tool, inputSchema: parameters }))
  const outcome: Observation = await conversation
    .ask(
      client,
      question.messages.map(({ role, content }) => ({ role, text: content })),
      tools,
    )
    // An empty reply would pass every irrelevance question.
    .then((reply) => {
      const { problem } = reply.calls.length > 0 ? reply : asToolReply(reply)
      return problem ? Promise.reject(new Undecodable(problem)) : score(question, reply.calls, 'underscore')
    })
    .catch(lostTo)
  return {
    ...outcome,
    ...conversation.trial.usage,
    detail: { ...outcome.detail, transcript: keep(conversation.turns) },
  }
}

export function callsSuite(
  name: string,
  set: BfclSet,
  answerer: Answerer,
  settings: { seed: number; version: string; trials?: number | undefined; limit?: number | undefined },
): Suite {
  const live = 'client' in answerer
  const planned = set.questions.filter(({ id }) => live || answerer.recorded.has(id))
  const sample = stratifiedSample(planned, settings.limit, settings.seed, ({ category }) => category)
  const isOneSided =
    sample.some(isIrrelevance) &&
    !sample.some((question) => question.category.includes('relevance') && !isIrrelevance(question))
  const answerTo = memoize((question: BfclQuestion) =>
    readRecorded(Object(answerer).recorded.get(question.id) as Json, question),
  )
  // BFCL writes a result file for each category.
  const files = groupBy(live ? [] : planned, ({ category }) => category)
  const modes = new Map(
    [...files].map(([category, all]) => [category, nameModeOf(all.map((one) => [one, answerTo(one)]))]),
  )
  const dotted = [...files].filter(([, all]) =>
    all.some(({ functions }) => functions.some(({ name }) => name.includes('.'))),
  )
  const spellings = [
    ...groupBy(
      dotted.map(([category]) => category),
      (category) => modes.get(category),
    ),
  ].map(
    ([mode, categories]) =>
      `Going by the names in the results of ${categories.join(', ')}, the model was offered a.b as ${mode === 'keep' ? 'a.b, so a_b' : 'a_b, so a.b'} is wrong there.`,
  )
  const run = async (question: BfclQuestion, trial: number): Promise<Observation> => ({
    ...(!(isOneSided && isIrrelevance(question)) && { groups: { category: question.category } }),
    ...(await (live
      ? askLive(question, trial, answerer.client, answerer.keep)
      : scoreRecorded(question, answerTo(question), modes.get(question.category) ?? 'underscore'))),
  })
  return {
    name,
    stamp: {
      adapter: { system: REFERENCE_SYSTEM, version: settings.version },
      ...(live ? modelStamp(answerer.client) : { model: { id: 'recorded' } }),
      dataset: set.dataset,
    },
    live,
    concurrent: true,
    trials: live ? (settings.trials ?? 1) : 1,
    gating: {
      measures: [{ metric: 'invalidRefused' }, { metric: 'validAdmitted' }],
      gatedArms: [],
      defaults: [{ metric: 'accuracy' }],
    },
    caveats: [
      'PROPOSE checks names, types and options, and cannot know which value was meant, so it refuses only some invalid calls.',
      ...(live
        ? [
            'Accuracy is over questions, not BFCL’s weighted mean, and leaves out lost replies, so it is not comparable with the leaderboard.',
            ...answerer.client.gateway.caveats,
          ]
        : [...(answerer.caveats ?? []), ...spellings]),
      ...(isOneSided
        ? [
            'Irrelevance has no row, as no relevance question ran: a model that never calls would score 100% on it.',
          ]
        : []),
    ],
    cases: sample.map((question) => ({ id: question.id, run: (trial) => run(question, trial) })),
  }
}
