import type { JsonObject } from '@nil-bench/base'
import { needsOwner, type State } from '@nil-bench/protocol'
import type { EdgeContext } from './edge-context.ts'
import { execute } from './execute.ts'
import type { Alias, StoredProposal } from './proposal-store.ts'
import { Refused } from './refused.ts'

const DEFAULT_COOLING_MS = 15 * 60 * 1000

function stateOf({ state, expiresAt, notBefore = 0 }: StoredProposal, now: number): State {
  if (state === 'proposed' && now > expiresAt) return 'expired'
  if (state === 'pending_approval' && now > expiresAt) return 'rejected'
  // The cooling delay must not use up the time left to commit.
  if (state === 'approved' && now > Math.max(expiresAt, notBefore + DEFAULT_COOLING_MS)) return 'expired'
  return state
}

function statusBody({ id, state, result }: StoredProposal, replayed: boolean): JsonObject {
  const compensation = result?.compensation
  return { proposal: id, state, replayed, ...(result && { result }), ...(compensation && { compensation }) }
}

function unknownProposal(): Refused {
  return new Refused('EXPIRED', 'The proposal is unknown or has expired.')
}

/** Runs `work` on the reloaded proposal, holding locks on it, its records and the idempotency `key`. */
function exclusively(
  edge: EdgeContext,
  known: StoredProposal,
  key: string[],
  work: (proposal: StoredProposal) => Promise<JsonObject>,
): Promise<JsonObject> {
  const records = known.steps.flatMap(({ target, id }) => (id === null ? [] : `record ${target}/${id}`))
  return edge.withLocks([known.reverses ?? known.id, known.id, ...records, ...key], () => {
    const proposal = edge.store.byId(known.id) ?? known
    return work({ ...proposal, state: stateOf(proposal, edge.now()) })
  })
}

async function advance(edge: EdgeContext, proposal: StoredProposal, aliases: Alias[]): Promise<JsonObject> {
  const { state, tier, notBefore = 0 } = proposal
  if (state === 'expired') throw unknownProposal()
  const isFinal = state === 'executed' || state === 'failed_terminal' || state === 'rejected'
  const waits = state === 'pending_approval' || (state === 'proposed' && needsOwner(tier))
  if (!isFinal && !waits && edge.now() >= notBefore)
    return statusBody(await execute(edge, proposal, aliases), false)
  const resting: StoredProposal = waits ? { ...proposal, state: 'pending_approval' } : proposal
  if (aliases.length > 0 || resting.state !== state) edge.store.save([resting], aliases)
  return statusBody(resting, isFinal)
}

export async function commit(
  edge: EdgeContext,
  workspace: string,
  id: string,
  key: string,
): Promise<JsonObject> {
  const known = edge.store.byId(id)
  if (known?.workspace !== workspace) throw unknownProposal()
  const alias: Alias = { kind: 'key', name: key }
  return exclusively(edge, known, [`key ${workspace}/${key}`], (proposal) => {
    const bound = edge.store.byAlias(workspace, alias)
    if (bound && bound.id !== id) {
      throw new Refused('INVALID_ARGS', 'This key belongs to another proposal.', { field: 'idempotency_key' })
    }
    return advance(edge, proposal, bound ? [] : [alias])
  })
}

/** The owner's decision. Approving a commit that is parked executes it. */
export async function decide(edge: EdgeContext, id: string, approved: boolean): Promise<JsonObject> {
  const known = edge.store.byId(id)
  if (!known) throw unknownProposal()
  return exclusively(edge, known, [], async (proposal) => {
    const { state, tier } = proposal
    const isOpen = state === 'proposed' || state === 'pending_approval' || (state === 'approved' && !approved)
    if (!isOpen) return statusBody(proposal, true)
    const cooling = tier === 'CRITICAL' ? (edge.options.coolingMs ?? DEFAULT_COOLING_MS) : 0
    const decided: StoredProposal = approved
      ? { ...proposal, state: 'approved', notBefore: edge.now() + cooling }
      : { ...proposal, state: 'rejected' }
    edge.store.save([decided])
    return approved && state === 'pending_approval' ? advance(edge, decided, []) : statusBody(decided, false)
  })
}

/** Omits the result: this route is not scoped to a workspace, and a result holds a compensation token. */
export function status(edge: EdgeContext, id: string): JsonObject {
  const proposal = edge.store.byId(id)
  return { proposal: id, state: proposal ? stateOf(proposal, edge.now()) : 'expired' }
}
