import { isObject, type JsonObject, own, unique } from '@nil-bench/base'
import { TIERS, type Tier } from '@nil-bench/protocol'
import type { VerbDefinition } from './definition.ts'
import { assertUnrestricted, dependentsOf } from './dependents.ts'
import { type EdgeContext, unguessableId } from './edge-context.ts'
import { parseArgs } from './lexicon.ts'
import { previewOf } from './preview.ts'
import type { Alias, StoredProposal } from './proposal-store.ts'
import { Refused } from './refused.ts'
import { declaredTarget, resolveChange, withoutId } from './resolve.ts'
import { asResourceCall, RESOURCE_WRITES } from './resource-verbs.ts'
import { isAs, readStep, type Step } from './steps.ts'

const DEFAULT_TTL_MS = 24 * 60 * 60 * 1000

type Draft = Omit<StoredProposal, 'id' | 'state' | 'expiresAt'>

function highest(...tiers: Tier[]): Tier {
  return TIERS.findLast((tier) => tiers.includes(tier)) ?? 'LOW'
}

async function offer(
  { options, store, now }: EdgeContext,
  draft: Draft,
  resolved: JsonObject,
  key?: Alias,
): Promise<JsonObject> {
  const deletes = draft.steps.some(({ after }) => after === null)
  const dependents = deletes ? await dependentsOf(options, draft.steps) : []
  assertUnrestricted(dependents)
  const proposal: StoredProposal = {
    id: unguessableId(),
    ...draft,
    tier: highest(draft.tier, options.minimumTier ?? 'LOW', deletes ? 'HIGH' : 'LOW'),
    state: 'proposed',
    expiresAt: now() + (options.proposalTtlMs ?? DEFAULT_TTL_MS),
  }
  const answer = {
    outcome: 'proposal',
    id: proposal.id,
    verb: proposal.verb,
    tier: proposal.tier,
    preview: { en: await previewOf(options, proposal.steps, dependents) },
    resolved,
    modifiable: [],
    expires_at: new Date(proposal.expiresAt).toISOString(),
  }
  store.save([key ? { ...proposal, answer } : proposal], key && [key])
  return answer
}

export async function propose(
  edge: EdgeContext,
  workspace: string,
  verb: string,
  definition: VerbDefinition,
  args: JsonObject,
): Promise<JsonObject> {
  const isGeneric = own(RESOURCE_WRITES, verb) === definition
  // Check the target first, so that an undeclared one is refused as undeclared and not as invalid.
  if (isGeneric && typeof args.target === 'string') declaredTarget(edge.options, args.target)
  const parsed = parseArgs(definition.args, args)
  const plan = await definition.plan(parsed, edge.options.backend)
  const steps: Step[] = []
  for (const change of plan.changes) steps.push(await resolveChange(edge.options, change))
  const existing = steps.filter(({ id }) => id !== null)
  if (unique(existing.map(({ target, id }) => `${target}/${id}`)).length < existing.length) {
    throw new Refused('INVALID_ARGS', 'The call would change one record twice.')
  }
  const [first] = steps
  const resolved =
    isGeneric && first
      ? asResourceCall(first).resolved
      : { ...(isObject(parsed) ? parsed : args), ...plan.resolved }
  const { tier = 'MEDIUM', irreversible = false } = definition
  return offer(
    edge,
    { workspace, verb, tier, steps, irreversible, ...(plan.data && { data: plan.data }) },
    resolved,
  )
}

async function inverseOf({ options }: EdgeContext, step: Step): Promise<Step> {
  const record = await readStep(options.backend, step)
  if (step.after !== null && !record) {
    throw new Refused('UNRESOLVED', `${step.target}/${step.id} no longer exists.`)
  }
  // A created record is removed by its id, whatever it has been renamed to since.
  if (step.before === null && record) return { ...step, before: withoutId(record), after: null }
  if (!isAs(record, step.after)) {
    throw new Refused(
      'COMPENSATION_EXPIRED',
      `${step.target}/${step.id} has changed since; a reversal would erase that.`,
    )
  }
  const keepsId = step.after !== null || options.backend.newId !== undefined
  return { ...step, id: keepsId ? step.id : null, before: step.after, after: step.before }
}

async function offerReversal(
  edge: EdgeContext,
  workspace: string,
  token: string,
  key?: Alias,
): Promise<JsonObject> {
  const original = edge.store.byAlias(workspace, { kind: 'token', name: token })
  const earlier = key && edge.store.byAlias(workspace, key)
  if (earlier && earlier.reverses !== original?.id)
    throw new Refused('INVALID_ARGS', 'This key belongs to another rollback.', { field: 'idempotency_key' })
  if (earlier?.answer) return earlier.answer
  if (!original || original.reversedBy) {
    throw new Refused('COMPENSATION_EXPIRED', 'The compensation token is unknown, expired or used.')
  }
  const steps: Step[] = []
  for (const step of original.steps.toReversed()) steps.push(await inverseOf(edge, step))
  const calls = steps.map(asResourceCall)
  const [only] = calls.length === 1 ? calls : []
  const { verb, resolved } = only ?? {
    verb: original.verb,
    resolved: { reverses: original.id, changes: calls },
  }
  const tier = own(RESOURCE_WRITES, original.verb) ? 'MEDIUM' : original.tier
  return offer(
    edge,
    { workspace, verb, tier, steps, irreversible: false, reverses: original.id },
    resolved,
    key,
  )
}

/** Writes nothing: the reversal is a proposal like any other. A retry under one key gets the same proposal. */
export function proposeReversal(
  edge: EdgeContext,
  workspace: string,
  token: string,
  key?: string,
): Promise<JsonObject> {
  if (key === undefined) return offerReversal(edge, workspace, token)
  return edge.withLocks([`rollback ${workspace}/${key}`], () =>
    offerReversal(edge, workspace, token, { kind: 'rollback', name: key }),
  )
}
