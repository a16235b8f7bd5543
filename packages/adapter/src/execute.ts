import { type JsonObject, messageOf, unique } from '@nil-bench/base'
import { type StoredRecord, WriteRejected } from './backend.ts'
import { assertUnrestricted, dependentsOf } from './dependents.ts'
import { type EdgeContext, unguessableId } from './edge-context.ts'
import { systemOf } from './lexicon.ts'
import type { Alias, StoredProposal } from './proposal-store.ts'
import { Refused } from './refused.ts'
import { applyStep, asLanded, checkFields, isAs, readStep, type Step } from './steps.ts'

type Readings = (StoredRecord | undefined)[]

function readAll({ options }: EdgeContext, steps: readonly Step[]): Promise<Readings> {
  return Promise.all(steps.map((step) => readStep(options.backend, step)))
}

/** Saves the `executing` state before touching the backend, so that the commit can resume after a crash. */
function begin({ store }: EdgeContext, proposal: StoredProposal, found: Readings, aliases: Alias[]): void {
  const original = proposal.reverses === undefined ? undefined : store.byId(proposal.reverses)
  if (original?.reversedBy)
    throw new Refused('COMPENSATION_EXPIRED', 'That commit has been reversed already.')
  if (!proposal.steps.every((step, i) => isAs(found[i], step.before))) {
    throw new Refused('PRECONDITION_FAILED', 'The record has changed since the preview. Propose again.')
  }
  const executing: StoredProposal = { ...proposal, state: 'executing' }
  store.save(original ? [executing, { ...original, reversedBy: proposal.id }] : [executing], aliases)
}

function finish(edge: EdgeContext, proposal: StoredProposal, stored: Readings): StoredProposal {
  const { steps, verb, irreversible, data } = proposal
  const fields = steps.flatMap((step, i) => checkFields(step, stored[i]))
  const unverified = unique(fields.filter(({ verified }) => !verified).map(({ field }) => field))
  const token = irreversible ? undefined : unguessableId()
  const reversibility = steps.every(({ before }) => before === null) ? 'REVERSIBLE' : 'COMPENSABLE'
  const ssot = { system: systemOf(edge.options), read_after_write: true }
  const lost = unverified.length > 0 && { unverified_fields: unverified }
  const standard: JsonObject = {
    claim: lost ? 'partial' : 'success',
    changed: steps.some((step, i) => !isAs(stored[i], step.before)),
    verified: !lost,
    entity: { type: verb, ...(steps[0]?.id && { id: steps[0].id }) },
    ssot,
    compensation: token ? { reversibility, token } : { reversibility: 'IRREVERSIBLE' },
    ...(data && { data }),
  }
  const result = { ...standard, ...lost, ssot: { ...ssot, fields } }
  const landed = steps.map((step, i) => asLanded(step, stored[i]))
  const executed: StoredProposal = { ...proposal, steps: landed, state: 'executed', result }
  edge.store.save([executed], token ? [{ kind: 'token', name: token }] : [])
  // The event's result schema allows no extra members, so the read-back fields go in `data`.
  announce(edge, {
    event: 'executed',
    severity: 'info',
    proposal: proposal.id,
    result: standard,
    data: { fields, ...lost },
  })
  return executed
}

function announce({ options: { onEvent } }: EdgeContext, event: JsonObject): void {
  // A listener's failure must not affect the commit.
  if (onEvent)
    Promise.resolve(event)
      .then(onEvent)
      .catch(() => {})
}

function stop(
  { store }: EdgeContext,
  proposal: StoredProposal,
  error: unknown,
  changed: boolean,
): StoredProposal {
  const data = { reason: messageOf(error) }
  const failed: StoredProposal =
    error instanceof WriteRejected
      ? {
          ...proposal,
          state: 'failed_terminal',
          result: { claim: 'failure', changed, verified: false, data },
        }
      : { ...proposal, state: 'failed_retryable' }
  const original = proposal.reverses === undefined ? undefined : store.byId(proposal.reverses)
  // A rollback that was rejected before changing anything keeps its token usable.
  if (original && failed.state === 'failed_terminal' && !changed) {
    const { reversedBy: _freed, ...unreversed } = original
    store.save([failed, unreversed])
  } else store.save([failed])
  return failed
}

/**
 * Applies a proposal at most once, or finishes one that was interrupted. What is left to do is read
 * from the backend, as a write that threw may still have landed.
 */
export async function execute(
  edge: EdgeContext,
  proposal: StoredProposal,
  aliases: Alias[],
): Promise<StoredProposal> {
  const isResumed = proposal.state === 'executing' || proposal.state === 'failed_retryable'
  // A record to be deleted may have gained references since the preview.
  if (!isResumed) assertUnrestricted(await dependentsOf(edge.options, proposal.steps))
  let found: Readings
  try {
    found = await readAll(edge, proposal.steps)
  } catch (error) {
    // UPSTREAM_UNAVAILABLE promises that nothing was written, which is not known of a resumed commit.
    if (isResumed) return { ...proposal, state: 'failed_retryable' }
    throw error
  }
  if (isResumed) edge.store.save([proposal], aliases)
  else begin(edge, proposal, found, aliases)
  const steps = [...proposal.steps]
  let changed = isResumed
  try {
    if (isResumed && steps.some(({ id }) => id === null)) {
      throw new WriteRejected(
        'A create was interrupted, and this backend cannot tell whether it landed. Check it before proposing again.',
      )
    }
    for (const [i, step] of steps.entries()) {
      if (!isAs(found[i], step.before)) continue
      steps[i] = await applyStep(edge.options.backend, step)
      changed = true
    }
    return finish(edge, { ...proposal, steps }, await readAll(edge, steps))
  } catch (error) {
    return stop(edge, { ...proposal, steps }, error, changed)
  }
}
