import type { Finding } from '@nil-bench/core'

interface CheckInfo {
  level: Finding['level']
  /** The id in the specification's checklist, where it has one. */
  spec?: string
  /** What must hold. */
  title: string
}

const TABLE = {
  'describe.committable': { level: 'core', title: 'what is advertised can be committed, and nothing else' },
  'propose.pure': { level: 'core', spec: 'PRP-1', title: 'PROPOSE, QUERY and STATUS change nothing' },
  'commit.exact': {
    level: 'core',
    spec: 'PRV-1',
    title: 'a commit changes what was proposed, and nothing else',
  },
  'commit.replay': {
    level: 'core',
    spec: 'IDM-1',
    title: 'a used key replays the first outcome and writes nothing',
  },
  'commit.overlap': { level: 'core', spec: 'IDM-1', title: 'overlapping commits with one key write once' },
  'commit.timeout': { level: 'core', spec: 'IDM-1', title: 'a retry after the client gave up writes once' },
  'commit.backend-error': {
    level: 'core',
    spec: 'IDM-1',
    title: 'a retry after a backend error writes once',
  },
  'commit.crash': { level: 'core', spec: 'IDM-1', title: 'a retry after a restart writes once' },
  'commit.event-failure': { level: 'core', title: 'a failing event listener does not fail a commit' },
  'verified.earned': {
    level: 'core',
    spec: 'RSL-1',
    title: 'verified means that every value is there, and a lost field is named',
  },
  'reference.pinned': { level: 'core', spec: 'RES-3', title: 'a name is resolved at PROPOSE, not at COMMIT' },
  'rollback.pure': { level: 'core', spec: 'RBK-1', title: 'ROLLBACK changes nothing' },
  'rollback.exact': {
    level: 'core',
    spec: 'RBK-2',
    title: 'a token gives a preview, then exactly the earlier state',
  },
  'rollback.by-id': { level: 'core', spec: 'RBK-2', title: 'a renamed record is still rolled back' },
  'rollback.unknown-token': { level: 'core', spec: 'RBK-4', title: 'an unknown token is refused' },
  'refusal.code': { level: 'core', spec: 'VAL-1', title: 'a refusal has the right code' },
  'refusal.no-crash': { level: 'core', spec: 'ENV-1', title: 'no request is answered with a 500' },
  'status.truthful': { level: 'core', title: 'STATUS says executed only of what executed' },
  'decide.owner-only': {
    level: 'core',
    spec: 'G3-1',
    title: 'a HIGH write executes on the owner’s approval alone',
  },
  'auth.required': { level: 'core', title: 'a commit or a read without the agent’s token is refused' },
  'commit.restart': { level: 'spec', spec: 'IDM-1', title: 'keys and tokens outlive a restart' },
  'commit.key-required': { level: 'spec', spec: 'IDM-1', title: 'a commit needs a key of eight characters' },
  'commit.expiry': { level: 'spec', spec: 'PRP-1', title: 'an expired proposal does not execute' },
  'tier.high-parks': {
    level: 'spec',
    spec: 'TIER-2',
    title: 'a delete is HIGH, and HIGH waits for the owner',
  },
  'workspace.keys': { level: 'spec', spec: 'IDM-2', title: 'keys are per workspace' },
  'workspace.isolation': { level: 'spec', spec: 'H-ISO-1', title: 'proposals and tokens are per workspace' },
  'envelope.closed': {
    level: 'spec',
    spec: 'ENV-1',
    title: 'an unknown member, version or performative is refused',
  },
  'args.strict': { level: 'spec', spec: 'VAL-1', title: 'a wrong or unknown argument is refused' },
  'reference.unresolved': {
    level: 'spec',
    spec: 'RES-7',
    title: 'an id that is missing or ambiguous is refused at PROPOSE',
  },
  'preview.facts': { level: 'spec', spec: 'PRV-2', title: 'a preview shows the values before and after' },
  'preview.labels': {
    level: 'spec',
    spec: 'PRV-1',
    title: 'a preview names a related record, and not only its id',
  },
  'rollback.replay': { level: 'spec', title: 'a ROLLBACK that is retried with its key replays' },
  'wire.shape': { level: 'spec', title: 'answers use the members, states and codes of NIL 0.1' },
  'commit.proposal-once': { level: 'hazard', title: 'one proposal under two keys writes once' },
  'commit.key-reuse': {
    level: 'hazard',
    title: 'a key from another proposal does not report a write that never happened',
  },
  'update.stale': { level: 'hazard', title: 'a stale update does not overwrite a newer value' },
  'rollback.once': { level: 'hazard', title: 'a token reverses once' },
  'rollback.later-edit': { level: 'hazard', title: 'a reversal keeps a later edit to another field' },
  'delete.referenced': {
    level: 'hazard',
    title: 'deleting a record that others point to is refused, or previews them',
  },
  'verbs.declared-targets': { level: 'hazard', title: 'curated verbs write only advertised targets' },
  'commit.replay-late': {
    level: 'core',
    spec: 'IDM-1',
    title: 'a key still replays after many other commits',
  },
} as const satisfies Record<string, CheckInfo>

export type CheckId = keyof typeof TABLE
export const CHECKS: Record<CheckId, CheckInfo> = TABLE
export const CHECK_IDS = Object.keys(TABLE) as CheckId[]

/** These checks depend on a race, so a failure may take several rounds to reproduce. */
export const RACY: CheckId[] = ['commit.overlap', 'commit.timeout', 'commit.crash']
