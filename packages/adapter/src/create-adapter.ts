import { randomUUID, timingSafeEqual } from 'node:crypto'
import { isObject, type JsonObject, LIMITS, messageOf, nestsTooDeep, own } from '@nil-bench/base'
import {
  commitSchema,
  decideSchema,
  type Envelope,
  envelopeSchema,
  NIL_VERSION,
  type NilHandler,
  type NilRequest,
  type NilResponse,
  proposeSchema,
  querySchema,
  ROUTE_PREFIX,
  rollbackSchema,
} from '@nil-bench/protocol'
import { commit, decide, status } from './commit.ts'
import type { AdapterOptions } from './definition.ts'
import type { EdgeContext } from './edge-context.ts'
import { memoryLedger } from './ledger.ts'
import { answerQuery, assertWellFormed, declaredVerb, describe } from './lexicon.ts'
import { createLocks } from './locks.ts'
import { proposalStore } from './proposal-store.ts'
import { propose, proposeReversal } from './propose.ts'
import { parseOrRefuse, Refused } from './refused.ts'

type Speak = (edge: EdgeContext, envelope: Envelope) => Promise<JsonObject>

const SPEAKER_ROUTES: Record<string, Speak> = {
  propose(edge, { workspace, body }) {
    const { verb, args } = parseOrRefuse(proposeSchema(), body, 'MALFORMED')
    return propose(edge, workspace, verb, declaredVerb(edge.options, verb), args)
  },
  commit(edge, { workspace, body }) {
    const { proposal, idempotency_key } = parseOrRefuse(commitSchema(), body, 'MALFORMED')
    return commit(edge, workspace, proposal, idempotency_key)
  },
  rollback(edge, { workspace, body }) {
    const { compensation_token, idempotency_key } = parseOrRefuse(rollbackSchema(), body, 'MALFORMED')
    return proposeReversal(edge, workspace, compensation_token, idempotency_key)
  },
  async query(edge, { body }) {
    const { verb, args = {} } = parseOrRefuse(querySchema(), body, 'MALFORMED')
    return { data: await answerQuery(edge.options, verb, args) }
  },
}

const ROUTE = new RegExp(`^${ROUTE_PREFIX.replace('.', '\\.')}/([^/]*)(?:/([^/]*))?`)

/** An RFC 9457 problem. */
export function problem(status: number, title: string): NilResponse {
  return { status, body: { type: 'about:blank', title, status } }
}

function matchesSecret(presented: string | undefined, secret: string | undefined): boolean {
  if (presented === undefined || secret === undefined) return false
  const [given, wanted] = [Buffer.from(presented), Buffer.from(secret)]
  const isSameLength = given.length === wanted.length
  // It compares in either case, so that the time does not show the secret's length.
  return timingSafeEqual(isSameLength ? given : wanted, wanted) && isSameLength
}

const NO_ENVELOPE: JsonObject = {}

function reply(edge: EdgeContext, request: unknown, body: JsonObject): NilResponse {
  if ('data' in body) return { status: 200, body }
  const { grant, workspace, trace } = isObject(request) ? request : NO_ENVELOPE
  const envelope: JsonObject = {
    nil: NIL_VERSION,
    id: randomUUID(),
    performative: 'outcome' in body ? 'PROPOSAL' : 'STATUS',
    grant: typeof grant === 'string' ? grant : '',
    workspace: typeof workspace === 'string' ? workspace : '',
    ts: new Date(edge.now()).toISOString(),
    body,
  }
  if (typeof trace === 'string') envelope.trace = trace
  return { status: 200, body: envelope }
}

function openEnvelope({ grants, lenientEnvelope }: AdapterOptions, route: string, body: unknown): Envelope {
  if (nestsTooDeep(body))
    throw new Refused('MALFORMED', `The request nests deeper than ${LIMITS.nesting} levels.`)
  const completed =
    lenientEnvelope && isObject(body)
      ? { id: randomUUID(), performative: route.toUpperCase(), ts: new Date().toISOString(), ...body }
      : body
  const envelope = parseOrRefuse(envelopeSchema(), completed, 'MALFORMED')
  if (envelope.performative !== route.toUpperCase()) {
    throw new Refused('UNKNOWN_PERFORMATIVE', `This route takes ${route.toUpperCase()}.`)
  }
  if (grants && own(grants, envelope.grant) !== envelope.workspace) {
    throw new Refused('SCOPE_DENIED', 'The grant is not for this workspace.')
  }
  return envelope
}

/**
 * A NIL edge over a backend, as a handler that runs in-process or behind `serve`.
 * Every write is proposed, previewed, committed once, read back, and reversible by record id.
 */
export function createAdapter(options: AdapterOptions): NilHandler {
  assertWellFormed(options)
  const { now = Date.now, ledger = memoryLedger(), maxInFlight = 512 } = options
  const edge: EdgeContext = { options, now, store: proposalStore(ledger, now), withLocks: createLocks() }
  let inFlight = 0

  async function answer({ body }: NilRequest, work: () => Promise<JsonObject>): Promise<NilResponse> {
    inFlight++
    try {
      if (inFlight > maxInFlight)
        throw new Refused('UPSTREAM_UNAVAILABLE', 'Too many requests are at work. Try again.')
      return reply(edge, body, await work())
    } catch (error) {
      // `execute` handles errors once a write has begun, so an error here means that nothing was written.
      const refused = error instanceof Refused ? error : new Refused('UPSTREAM_UNAVAILABLE', messageOf(error))
      return reply(edge, body, refused.body)
    } finally {
      inFlight--
    }
  }

  return async (request) => {
    const { method, path, token, body } = request
    if (method === 'GET' && path === '/healthz') return { status: 200, body: '' }
    const { 1: route = '', 2: id } = ROUTE.exec(path) ?? []
    if (method === 'GET' && route === 'describe') return { status: 200, body: describe(options) }
    if (method === 'POST' && route === 'decide') {
      if (!matchesSecret(token, options.ownerToken)) return problem(403, 'Only the owner decides')
      return answer(request, () => {
        const { proposal, approved } = parseOrRefuse(decideSchema(), body, 'MALFORMED')
        return decide(edge, proposal, approved)
      })
    }
    if (options.token !== undefined && !matchesSecret(token, options.token))
      return problem(401, 'A bearer token is needed')
    if (method === 'GET' && route === 'status' && id) return answer(request, async () => status(edge, id))
    const speak = method === 'POST' && id === undefined ? own(SPEAKER_ROUTES, route) : undefined
    if (!speak) return problem(404, 'No such route')
    return answer(request, () => speak(edge, openEnvelope(options, route, body)))
  }
}
