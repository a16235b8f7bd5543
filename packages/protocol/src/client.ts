import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { type JsonObject, printable, show, UsageError } from '@nil-bench/base'
import {
  type Answer,
  hasExecuted,
  isExecuting,
  isInState,
  isQueued,
  type Proposal,
  readAnswer,
} from './answers.ts'
import { type Skeleton, skeletonSchema } from './skeleton.ts'
import { httpHandler, type NilHandler } from './transport.ts'
import { NIL_VERSION, ROUTE_PREFIX } from './vocabulary.ts'

/** A client's credentials and settings. */
export interface ClientOptions {
  /** The agent's bearer token. */
  token?: string | undefined
  /** The owner's bearer token, which only `decide` sends. */
  ownerToken?: string | undefined
  /** Default: `nil-bench`. */
  grant?: string | undefined
  /** Default: `nil-bench`. */
  workspace?: string | undefined
  /** How long to follow a commit that answers `executing`. Default: 10 s. With 0, that answer is returned. */
  followMs?: number | undefined
  /** Called after following such a commit, with the time that it took and the last answer. */
  onFollowed?: ((ms: number, answer: Answer) => void) | undefined
}

/** The states in which a commit stays until someone acts. */
const RESTING = [
  'executed',
  'failed_retryable',
  'failed_terminal',
  'rejected',
  'pending_approval',
  'suspended',
]

const KEY_WAITS_MS = [5, 20, 75]

/** A NIL client. Refusals are returned as answers; a promise rejects only if no response arrives. */
export class NilClient {
  readonly #handler: NilHandler
  readonly #options: ClientOptions

  /** @param adapter a URL, or a handler in this process */
  constructor(adapter: string | NilHandler, options: ClientOptions = {}) {
    this.#handler = typeof adapter === 'string' ? httpHandler(adapter) : adapter
    this.#options = options
  }

  /** The adapter's verbs, targets and fields. Throws when the answer is not a NIL description. */
  async describe(): Promise<Skeleton> {
    const path = `${ROUTE_PREFIX}/describe`
    const { status, body } = await this.#handler({ method: 'GET', path, token: this.#options.token })
    const skeleton = status === 200 ? skeletonSchema.safeParse(body).data : undefined
    if (skeleton) return skeleton
    const fix =
      status === 401 || status === 403
        ? 'Set NIL_BENCH_ADAPTER_TOKEN to its bearer token.'
        : 'Check that the address is the root of a NIL adapter, whose describe lists `verbs` and `targets`.'
    throw new UsageError(
      printable(`The adapter answered GET ${path} with HTTP ${status} ${show(body, 80)}. ${fix}`),
    )
  }

  /** Asks for a preview. Nothing is written. */
  propose(verb: string, args: JsonObject): Promise<Answer> {
    return this.post('propose', this.envelope('PROPOSE', { verb, args }))
  }

  /** Executes a proposal. The same key gives one effect, however often it is sent. */
  commit(proposal: string, key: string = randomUUID(), signal?: AbortSignal): Promise<Answer> {
    return this.post('commit', this.envelope('COMMIT', { proposal, idempotency_key: key }), signal)
  }

  /** Runs a read verb. */
  query(verb: string, args: JsonObject = {}): Promise<Answer> {
    return this.post('query', this.envelope('QUERY', { verb, args }))
  }

  /** Asks for a proposal that reverses a commit. With a key, asking again gives the same proposal. */
  rollback(token: string, reason = 'agent_repair', key?: string): Promise<Answer> {
    const body = { compensation_token: token, reason, ...(key && { idempotency_key: key }) }
    return this.post('rollback', this.envelope('ROLLBACK', body))
  }

  /** Fetches a proposal's state. */
  async status(proposal: string): Promise<Answer> {
    const path = `${ROUTE_PREFIX}/status/${encodeURIComponent(proposal)}`
    return readAnswer(await this.#handler({ method: 'GET', path, token: this.#options.token }))
  }

  /** Approves or rejects a proposal, as the owner. */
  async decide(proposal: string, approved: boolean, actor = 'owner:nil-bench'): Promise<Answer> {
    const request = {
      path: `${ROUTE_PREFIX}/decide`,
      token: this.#options.ownerToken,
      body: { proposal, approved, actor },
    }
    return readAnswer(await this.#handler({ method: 'POST', ...request }))
  }

  /**
   * Sends a commit and, if it is queued, follows STATUS to its end. `commit` must send the same key each
   * time. The answer is still `executing` or `approved` if `followMs` runs out.
   */
  async follow({ id, tier }: Pick<Proposal, 'id' | 'tier'>, commit: () => Promise<Answer>): Promise<Answer> {
    const { followMs = 10_000, onFollowed } = this.#options
    // A CRITICAL write stays `approved` through its cooling delay, which is too long to wait for.
    const goesOn = (answer: Answer) => (tier === 'CRITICAL' ? isExecuting(answer) : isQueued(answer))
    const first = await commit()
    if (first.kind !== 'status' || !goesOn(first)) return first
    const began = performance.now()
    const elapsed = () => performance.now() - began
    let answer: Answer = first
    while (goesOn(answer) && elapsed() < followMs) {
      await sleep(Math.min(250, 2 + elapsed() / 4))
      answer = await this.#poll(first.proposal ?? id, commit, elapsed())
    }
    onFollowed?.(elapsed(), answer)
    // Polling may resend the commit, so keep the first answer's `replayed`.
    return answer.kind === 'status' ? { ...answer, replayed: first.replayed } : answer
  }

  async #poll(proposal: string, commit: () => Promise<Answer>, elapsedMs: number): Promise<Answer> {
    const status = await this.status(proposal)
    if (isExecuting(status)) return status
    // If STATUS is inconclusive, resend the commit with its idempotency key.
    if (!RESTING.some((state) => isInState(status, state))) return commit()
    if (!hasExecuted(status) || status.result) return status
    // STATUS may omit the result, so replay the commit to get it.
    let replayed = await commit()
    // The idempotency record may be updated shortly after STATUS, or never.
    for (const ms of KEY_WAITS_MS)
      if (replayed.kind === 'status' && replayed.replayed && isQueued(replayed))
        replayed = await sleep(ms).then(commit)
    if (replayed.kind !== 'status') return status
    if (replayed.state === 'executed') return replayed
    // An adapter that lost the key executes again, and STATUS will not show when that ends, so wait.
    if (isQueued(replayed) && !replayed.replayed) await sleep(2 * elapsedMs)
    return status
  }

  /** Commits a proposal, and follows it to its end. If it is parked and there is an owner token, decides it as the owner. */
  async settle(
    proposal: Proposal,
    approve: () => boolean | Promise<boolean> = () => true,
    key: string = randomUUID(),
  ): Promise<Answer> {
    const commit = () => this.follow(proposal, () => this.commit(proposal.id, key))
    const answer = await commit()
    if (!isInState(answer, 'pending_approval') || this.#options.ownerToken === undefined) return answer
    const approved = await approve()
    const decided = await this.decide(proposal.id, approved)
    // Some adapters execute on approval, and others on the next commit.
    const isFinal =
      decided.kind !== 'status' || !approved || (decided.result !== undefined && !isQueued(decided))
    return isFinal ? decided : commit()
  }

  /** Wraps a body as this client would send it. */
  envelope(performative: string, body: JsonObject): JsonObject {
    const { grant = 'nil-bench', workspace = 'nil-bench' } = this.#options
    return {
      nil: NIL_VERSION,
      id: randomUUID(),
      performative,
      grant,
      workspace,
      ts: new Date().toISOString(),
      body,
    }
  }

  /** Posts anything to a route, well-formed or not. */
  async post(route: string, body: unknown, signal?: AbortSignal): Promise<Answer> {
    const path = `${ROUTE_PREFIX}/${route}`
    return readAnswer(await this.#handler({ method: 'POST', path, token: this.#options.token, body, signal }))
  }
}
