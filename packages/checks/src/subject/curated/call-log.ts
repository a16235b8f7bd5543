import { isObject, type Json, type JsonObject } from '@nil-bench/base'
import {
  hasExecuted,
  type NilHandler,
  type NilRequest,
  type NilResponse,
  type Proposal,
  RESOURCE_VERBS,
  ROUTE_PREFIX,
  readAnswer,
  type Status,
  tokenOf,
} from '@nil-bench/protocol'
import type { Effect } from '@nil-bench/witness'

/** A proposal of a curated verb, or of its reversal, that was sent to be committed. */
export interface LoggedCall {
  proposal: Proposal
  workspace: string | undefined
  reverses: LoggedCall | undefined
  status?: Status
  reversalTier?: string | undefined
  /** The unused tokens. An adapter that wrote twice may have given two. */
  tokens: Set<string>
  effects: Effect[]
}

const objectAt = (json: unknown): JsonObject => (isObject(json) ? json : {})
const textOf = (json: Json | undefined) => (typeof json === 'string' ? json : undefined)

/** Reads curated commits and their tokens off the wire, so that they can be undone whichever check sent them. */
export class CallLog {
  /** Oldest first. Calls are removed once undone. */
  readonly committed: LoggedCall[] = []
  readonly #proposed = new Map<string, { call: LoggedCall; usesToken: string | undefined }>()
  readonly #byToken = new Map<string, LoggedCall>()
  #current: LoggedCall | undefined

  /** The call that the latest commit was for, unless something else has been proposed since. */
  get current(): LoggedCall | undefined {
    return this.#current
  }

  watch(handler: NilHandler): NilHandler {
    return async (request) => {
      const [route = '', id = ''] = request.path.slice(ROUTE_PREFIX.length + 1).split('/')
      const body = objectAt(route === 'decide' ? request.body : objectAt(request.body).body)
      const known = this.#proposed.get(textOf(body.proposal) ?? id)
      if (route === 'commit') this.#begin(known?.call)
      const response = await handler(request)
      if (route === 'propose' || route === 'rollback') this.#noteProposal(request, body, response)
      else if (known) this.#noteStatus(known.call, known.usesToken, response)
      return response
    }
  }

  /** Attributes newly seen effects to the latest commit. */
  noteEffects(effects: readonly Effect[]): void {
    for (const effect of effects) this.#current?.effects.push(effect)
  }

  #begin(call: LoggedCall | undefined): void {
    this.#current = call
    if (call && !call.status && !this.committed.includes(call)) this.committed.push(call)
  }

  #noteProposal(request: NilRequest, body: JsonObject, response: NilResponse): void {
    this.#current = undefined
    const usesToken = textOf(body.compensation_token)
    const reverses = this.#byToken.get(usesToken ?? '')
    const isCurated = typeof body.verb === 'string' && !RESOURCE_VERBS.some((verb) => verb === body.verb)
    const proposal = reverses || isCurated ? readAnswer(response) : undefined
    if (proposal?.kind !== 'proposal') return
    if (reverses) reverses.reversalTier = proposal.tier
    const workspace = textOf(objectAt(request.body).workspace)
    const call: LoggedCall = { proposal, workspace, reverses, tokens: new Set(), effects: [] }
    this.#proposed.set(proposal.id, { call, usesToken })
  }

  #noteStatus(call: LoggedCall, usesToken: string | undefined, response: NilResponse): void {
    const answer = readAnswer(response)
    if (!hasExecuted(answer)) return
    if (!call.status?.result) call.status = answer
    if (usesToken !== undefined) call.reverses?.tokens.delete(usesToken)
    const token = tokenOf(answer)
    if (token === undefined || this.#byToken.get(token) === call) return
    this.#byToken.set(token, call)
    call.tokens.add(token)
  }
}
