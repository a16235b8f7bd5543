export const NIL_VERSION = '0.1'
export const ROUTE_PREFIX = '/nil/v0.1'
export const VERB_PATTERN = /^[a-z]+\.[a-z_]+$/

export const TIERS = ['LOW', 'MEDIUM', 'HIGH', 'CRITICAL'] as const
/** How much care a write needs. HIGH and CRITICAL wait for the owner. */
export type Tier = (typeof TIERS)[number]

export function needsOwner(tier: string | undefined): boolean {
  return tier === 'HIGH' || tier === 'CRITICAL'
}

export const REFUSAL_CODES = [
  'MALFORMED',
  'UNKNOWN_PERFORMATIVE',
  'UNKNOWN_VERB',
  'SCOPE_DENIED',
  'CAPABILITY_DENIED',
  'POLICY_DENIED',
  'INVALID_ARGS',
  'UNRESOLVED',
  'AMBIGUOUS',
  'BUDGET_EXHAUSTED',
  'QUOTA_EXHAUSTED',
  'SUSPENDED',
  'EXPIRED',
  'PRECONDITION_FAILED',
  'IRREVERSIBLE',
  'COMPENSATION_EXPIRED',
  'RATE_LIMITED',
  'UPSTREAM_UNAVAILABLE',
] as const
/** The refusal codes of NIL 0.1, and the one that NIL's own client adds for a stale update. */
export type RefusalCode = (typeof REFUSAL_CODES)[number]

export const STATES = [
  'proposed',
  'pending_approval',
  'approved',
  'rejected',
  'modified',
  'expired',
  'executing',
  'executed',
  'failed_retryable',
  'failed_terminal',
  'suspended',
] as const
export type State = (typeof STATES)[number]

export const CLAIMS = ['success', 'partial', 'ask_missing', 'failure', 'none'] as const
export const ROLLBACK_REASONS = ['saga_unwind', 'owner_cancel', 'downstream_failed', 'agent_repair'] as const

export const RESOURCE_VERBS = [
  'resource.create',
  'resource.read',
  'resource.update',
  'resource.delete',
] as const
/** The generic verbs, which take the target as an argument. */
export type ResourceVerb = (typeof RESOURCE_VERBS)[number]
