import { setTimeout as sleep } from 'node:timers/promises'
import { didYouMean, messageOf, NoAnswerError, printable, show, UsageError } from '@nil-bench/base'
import type { SuiteStamp } from '@nil-bench/core'
import {
  type Answer,
  isExecuting,
  isQueued,
  NilClient,
  type NilHandler,
  type NilResponse,
  RESOURCE_VERBS,
  type Skeleton,
} from '@nil-bench/protocol'
import { createWitness, type Ignore, matcher, type ReadBackend } from '@nil-bench/witness'
import { CallLog } from './curated/call-log.ts'
import { assertPlaceholdersFit } from './curated/placeholders.ts'
import { EarlyAnswers } from './late-writes.ts'
import type { Connection, Subject, SubjectHints } from './subject.ts'
import { worthWatching } from './undeclared.ts'

const RATE_LIMIT_WAITS_MS = [100, 400, 1000, 2000]

function problemWith({ status, body }: NilResponse, path: string): string | undefined {
  if (path.endsWith('/decide')) return undefined
  if (status === 401)
    return `The adapter answered HTTP 401 to ${path}. Set NIL_BENCH_ADAPTER_TOKEN to its bearer token.`
  if (status === 429)
    return `The adapter keeps answering HTTP 429 to ${path}. Raise its rate limit for the run.`
  // A framework's error page is the adapter's own 4xx or 500; any other page comes from something in front of it.
  const isPage = typeof body === 'string' && /^\s*</.test(body)
  if (!isPage || (status >= 400 && status <= 500 && status !== 403)) return undefined
  return printable(
    `The adapter answered ${path} with a web page (HTTP ${status} ${show(body, 60)}). Check its URL, and any proxy or login in front of it.`,
  )
}

/** Separates set-up errors from adapter faults: after a set-up error, every request throws it. */
function guarded(
  { handler, credentials }: Connection,
  followMs = 10_000,
): Pick<Subject, 'handler' | 'credentials' | 'isDown' | 'lagMs'> {
  let broken: UsageError | undefined
  const lags: number[] = []
  const send: NilHandler = async (request) => {
    if (broken) throw broken
    let problem: string | undefined
    try {
      let response = await handler(request)
      for (const wait of RATE_LIMIT_WAITS_MS)
        if (response.status === 429) response = await sleep(wait).then(() => handler(request))
      // Rejecting a deliberately wrong token is never a set-up error.
      problem = request.token === credentials.token ? problemWith(response, request.path) : undefined
      if (!problem) return response
    } catch (error) {
      if (request.signal?.aborted) throw error
      problem =
        error instanceof NoAnswerError
          ? `The adapter did not answer ${messageOf(error)}. Check that it is running there.`
          : messageOf(error)
    }
    broken = new UsageError(problem)
    throw broken
  }
  const onFollowed = (ms: number, answer: Answer) => {
    lags.push(ms)
    if (!isQueued(answer)) return
    // The write could land during any later step, so no later step could be judged.
    broken = new UsageError(
      `A commit was still ${isExecuting(answer) ? 'executing' : 'approved'} after ${followMs / 1000} s. Make STATUS reach a final state, or raise adapter.timeoutMs.`,
    )
    throw broken
  }
  return {
    handler: send,
    credentials: { ...credentials, followMs, onFollowed },
    isDown: () => broken !== undefined,
    lagMs() {
      const sorted = lags.toSorted((a, b) => a - b)
      return { usual: sorted[sorted.length >> 1] ?? 0, longest: sorted.at(-1) ?? 0 }
    },
  }
}

function assertHintsFit({ skeleton, hints }: Subject): void {
  const check = (names: readonly string[], known: readonly string[], option: string) => {
    const stray = names.find((name) => !known.includes(name))
    if (stray)
      throw new UsageError(
        printable(
          `adapter.${option} names "${stray}", which the adapter does not advertise. ${didYouMean(stray, known)}`,
        ),
      )
  }
  check(Object.keys(hints.samples ?? {}), Object.keys(skeleton.targets), 'samples')
  check(hints.targets ?? [], Object.keys(skeleton.targets), 'targets')
  check(Object.keys(hints.verbs ?? {}), skeleton.verbs, 'verbs')
  assertPlaceholdersFit(hints.verbs ?? {}, skeleton.verbs)
}

/** Finds generic verbs that the adapter handles but does not list. The calls are incomplete, so cannot write. */
async function unadvertised(client: NilClient, { verbs, targets }: Skeleton): Promise<string[]> {
  const target = Object.keys(targets).find((name) => targets[name]?.exists)
  const found: string[] = []
  for (const verb of target ? RESOURCE_VERBS.filter((name) => !verbs.includes(name)) : []) {
    const answer = await client[verb === 'resource.read' ? 'query' : 'propose'](verb, {
      target: target ?? '',
    })
    if (
      answer.kind === 'data' ||
      answer.kind === 'proposal' ||
      (answer.kind === 'refusal' && answer.code === 'INVALID_ARGS')
    )
      found.push(verb)
  }
  return found
}

/** Asks the adapter what it declares, and tries the witness. It writes nothing. */
export async function openSubject(
  connection: Connection,
  hints: SubjectHints,
  read?: ReadBackend,
  ignore?: Ignore,
): Promise<Subject> {
  const source = read ?? connection.witness
  const witness = source && createWitness(source, ignore)
  const unseenFields = new Set<string>()
  const skipsField = matcher(ignore?.fields ?? [])
  const calls = new CallLog()
  const earlyAnswers = new EarlyAnswers(witness, hints.settleMs ?? 0)
  const handler = earlyAnswers.watch(calls.watch(connection.handler))
  const guard = guarded({ ...connection, handler }, hints.timeoutMs)
  const close = () => Promise.resolve(witness?.close()).finally(connection.close)
  try {
    const client = new NilClient(guard.handler, guard.credentials)
    const skeleton = await client.describe()
    await witness?.cover?.(worthWatching(skeleton))
    // Snapshot before any request other than describe, so that no write is missed.
    const lastRead = await witness?.read()
    const verbs = [...skeleton.verbs, ...(await unadvertised(client, skeleton))]
    const subject = {
      ...connection,
      ...guard,
      skeleton,
      verbs,
      hints,
      calls,
      earlyAnswers,
      witness,
      unseenFields,
      isIgnored: (target: string, field: string) =>
        skipsField(field) || skipsField(`${target}.${field}`) || unseenFields.has(`${target}.${field}`),
      lastRead,
      close,
    }
    assertHintsFit(subject)
    return subject
  } catch (error) {
    // Report the original error, not one from closing.
    await close().catch(() => {})
    throw error
  }
}

export function stampOf({ skeleton, witness }: Subject): SuiteStamp {
  const version = skeleton.version ?? `NIL ${skeleton.nil ?? 'unstated'}`
  return { adapter: { system: skeleton.system, version }, witness: witness?.name ?? 'self-reported' }
}
