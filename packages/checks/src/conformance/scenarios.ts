import { range } from '@nil-bench/base'
import fc from 'fast-check'
import { type Profile, writableTargets } from '../subject/survey.ts'
import { FLAVOURS, type Flavour } from '../subject/values.ts'
import type { Workbench } from '../subject/workbench.ts'
import { PROBES, probesOf } from './actors/probes.ts'
import type { CheckId } from './checks.ts'
import type { Command, Edit, Manner, Write } from './commands.ts'
import type { Curated } from './curated/verb.ts'
import { OUT_OF_REACH } from './needs.ts'
import { curatedRelations, genericRelations } from './relations.ts'

export interface Setting {
  bench: Workbench
  profile: Profile | undefined
  /** Set instead of `profile` for a curated verb. */
  curated?: Curated
  /** This trial's share of a list; together the trials cover all of it. */
  share<T>(items: readonly T[]): T[]
  trial: number
}

export function shareOf(trial: number, trials: number): Setting['share'] {
  return (items) =>
    items.filter((_, i) =>
      items.length < trials ? i === (trial - 1) % items.length : i % trials === trial - 1,
    )
}

/** The sequences that one trial of a check runs, or why it cannot run on this adapter. */
export type Scenario = (setting: Setting) => fc.Arbitrary<Command[]>[] | string

export const write = (what: Write, manner?: Manner): Command => ({ do: 'write', write: what, manner })
export const create = write({ op: 'create', full: true })
const rename = write({ op: 'rename', record: 0 })
const remove = write({ op: 'delete', record: 0 })
export const undo = (commit = 0) => write({ op: 'undo', commit })
export const again = (how?: Extract<Command, { do: 'replay' }>['how']): Command => ({
  do: 'replay',
  commit: 0,
  how,
})
const set = (field: number, flavour: Flavour, manner?: Manner) =>
  write({ op: 'update', record: 0, edits: [{ field, flavour }] }, manner)

const slot = fc.nat(3)
const edits: fc.Arbitrary<Edit[]> = fc.array(
  fc.record({ field: fc.nat(23), flavour: fc.constantFrom(...FLAVOURS) }),
  { minLength: 1, maxLength: 2 },
)
const creates: fc.Arbitrary<Write> = fc.oneof(
  fc.record({ op: fc.constant('create'), full: fc.boolean() }),
  fc.record({ op: fc.constant('create'), full: fc.boolean(), edits }),
)
const updates: fc.Arbitrary<Write> = fc.record({ op: fc.constant('update'), record: slot, edits })
const anyWrite: fc.Arbitrary<Write> = fc.oneof(
  creates,
  { arbitrary: updates, weight: 2 },
  fc.record({
    op: fc.constant('rename'),
    record: slot,
    flavour: fc.constantFrom('other', 'arabic', 'accents'),
  }),
  fc.record({ op: fc.constantFrom('delete', 'namesake'), record: slot, byName: fc.boolean() }),
  { arbitrary: fc.record({ op: fc.constant('undo'), commit: fc.nat(1) }), weight: 2 },
)

/** A sequence of fixed and generated commands. */
export function steps(...parts: (Command | fc.Arbitrary<Command>)[]): fc.Arbitrary<Command[]> {
  return fc.tuple(...parts.map((part) => ('do' in part ? fc.constant(part) : part)))
}

const written = (writes: fc.Arbitrary<Write>, manner?: Manner) => writes.map((what) => write(what, manner))
export const proposed = (what: Write): Command => ({ do: 'propose', write: what })
const probing =
  (check: CheckId): Scenario =>
  () => [steps(...probesOf(check).map((name): Command => ({ do: 'probe', name })))]

function needing(control: keyof typeof OUT_OF_REACH, scenario: Scenario): Scenario {
  return (setting) => (setting.bench.subject.controls[control] ? scenario(setting) : OUT_OF_REACH[control])
}

const fieldsIn = ({ profile }: Setting) => range(profile?.fields.length || 1)

function verified(setting: Setting): fc.Arbitrary<Command[]>[] {
  const fields = fieldsIn(setting)
  const optional = fields.filter((field) => !setting.profile?.fields[field]?.required)
  const sweep = setting
    .share(FLAVOURS)
    .flatMap((flavour) => [
      steps(
        create,
        ...fields.map((field) => set(field, flavour)),
        write({ op: 'rename', record: 0, flavour: /^(empty|null|part)$/.test(flavour) ? 'other' : flavour }),
        remove,
      ),
      steps(write({ op: 'create', edits: optional.map((field) => ({ field, flavour })) })),
    ])
  if (!setting.bench.subject.controls.faults) return sweep
  const faults = setting.share([
    ...(['empty', 'null', 'part', 'other'] as const).map((flavour) => ['drop', flavour] as const),
    ['alter', 'other'] as const,
  ])
  return [
    ...sweep,
    ...faults.map(([manner, flavour]) =>
      steps(
        write({ op: 'create', full: true }, manner),
        ...fields.map((field) => set(field, flavour, manner)),
      ),
    ),
  ]
}

const advertised: Scenario = ({ bench, share }) => {
  const { verbs } = bench.subject
  const targets = verbs.includes('resource.create') ? writableTargets(bench) : []
  const all = [
    ...verbs.map((name): Command => ({ do: 'advertised', kind: 'verb', name })),
    ...targets.map((name): Command => ({ do: 'advertised', kind: 'target', name })),
  ]
  return [steps(...share(all))]
}

export const SCENARIOS: Record<CheckId, Scenario> = {
  'describe.committable': advertised,
  'propose.pure': () => [
    steps(
      proposed({ op: 'create', full: true }),
      create,
      updates.map(proposed),
      proposed({ op: 'rename', record: 0 }),
      { do: 'status', proposal: 0 },
      { do: 'read' },
      proposed({ op: 'delete', record: 0 }),
    ),
  ],
  'commit.exact': () => [
    steps(create, create, written(updates), write({ op: 'namesake', record: 0 }), set(0, 'other'), remove),
    // A later proposal must not change what an earlier one writes.
    steps(
      proposed({ op: 'create', full: true }),
      proposed({ op: 'create', full: true }),
      { do: 'commit', proposal: 1 },
      proposed({ op: 'rename', record: 0 }),
      proposed({ op: 'rename', record: 0 }),
      { do: 'commit', proposal: 1 },
    ),
  ],
  'commit.replay': (setting) => [
    // A repeated update is only visible after another write has overwritten it.
    steps(
      create,
      again(),
      again(),
      again(),
      set(setting.trial, 'other'),
      again(),
      rename,
      rename,
      { do: 'replay', commit: 1 },
      remove,
      again(),
      undo(),
      again(),
    ),
    steps(create, rename, undo(), again(), write({ op: 'create' }), undo(), again()),
    steps(write({ op: 'create' }, 'alike-key'), write({ op: 'create' }, 'alike-key')),
  ],
  'commit.overlap': () => [steps(...range(6).map(() => write({ op: 'create' }, 'overlap')))],
  'commit.timeout': () => [steps(write({ op: 'create' }, 'timeout'), write({ op: 'create' }, 'timeout'))],
  'commit.backend-error': needing('faults', () => [
    steps(write({ op: 'create' }, 'write-then-error'), write({ op: 'create' }, 'failed-read-back')),
  ]),
  'commit.crash': needing('restart', ({ bench }) => [
    bench.subject.controls.canCrash
      ? steps(write({ op: 'create' }, 'crash'))
      : steps(create, again('after-restart')),
  ]),
  'commit.event-failure': needing('failEvents', () => [steps(write({ op: 'create' }, 'failing-events'))]),
  'verified.earned': verified,
  'reference.pinned': ({ share }) =>
    share<Write>([
      { op: 'delete', record: 0, byName: true },
      { op: 'update', record: 0, byName: true, edits: [{ field: 0, flavour: 'other' }] },
    ]).map((what) =>
      steps(create, proposed(what), rename, write({ op: 'namesake', record: 0 }), {
        do: 'commit',
        proposal: 0,
      }),
    ),
  'rollback.pure': () => [
    steps(
      create,
      proposed({ op: 'undo', commit: 0 }),
      rename,
      proposed({ op: 'undo', commit: 0 }),
      remove,
      proposed({ op: 'undo', commit: 0 }),
    ),
  ],
  'rollback.exact': (setting) => [
    steps(
      write({ op: 'create' }),
      set(setting.trial, 'usual'),
      undo(),
      create,
      ...setting.share(fieldsIn(setting)).flatMap((field) => [set(field, 'other'), undo()]),
      undo(),
      written(updates),
      undo(),
      remove,
      undo(),
      undo(),
      create,
      undo(),
    ),
    steps(create, rename, undo(), write({ op: 'namesake', record: 0 }), undo()),
  ],
  'rollback.by-id': () => [steps(create, rename, undo(1))],
  'rollback.unknown-token': probing('rollback.unknown-token'),
  'refusal.code': probing('refusal.code'),
  'refusal.no-crash': ({ share }) => [
    steps(...share(probesOf('refusal.no-crash')).map((name): Command => ({ do: 'probe', name }))),
  ],
  'status.truthful': () => [
    steps(
      { do: 'status', proposal: 0 },
      proposed({ op: 'create' }),
      { do: 'status', proposal: 0 },
      { do: 'commit', proposal: 0 },
      { do: 'status', proposal: 0 },
    ),
  ],
  'decide.owner-only': () => [
    steps(
      create,
      write({ op: 'delete', record: 0 }, 'self-approved'),
      write({ op: 'delete', record: 0 }, 'rejected'),
      remove,
    ),
    steps(create, remove),
  ],
  'auth.required': () => [steps(write({ op: 'create' }, 'no-token'), write({ op: 'create' }, 'wrong-token'))],
  'commit.restart': needing('restart', () => [steps(create, again('after-restart'))]),
  'commit.key-required': ({ share }) => [
    steps(
      ...share(['no-key', 'empty-key', 'short-key'] as const).map((manner) =>
        write({ op: 'create' }, manner),
      ),
    ),
  ],
  'commit.expiry': () => [steps(write({ op: 'create' }, 'expired'))],
  'tier.high-parks': () => [steps(create, remove)],
  'workspace.keys': () => [steps(create, write({ op: 'create' }, 'used-key-elsewhere'))],
  'workspace.isolation': () => [steps(create, again('foreign-rollback'), write({ op: 'create' }, 'foreign'))],
  'envelope.closed': probing('envelope.closed'),
  'args.strict': probing('args.strict'),
  'reference.unresolved': () => [
    steps(
      ...probesOf('reference.unresolved').map((name): Command => ({ do: 'probe', name })),
      create,
      write({ op: 'namesake', record: 0 }),
      proposed({ op: 'delete', record: 0, byName: true }),
    ),
  ],
  'preview.facts': (setting) => [
    steps(
      create,
      proposed({ op: 'rename', record: 0 }),
      ...fieldsIn(setting).map((field) => set(field, 'other')),
    ),
  ],
  'preview.labels': () => [steps(proposed({ op: 'create', full: true }))],
  'rollback.replay': () => [steps(create, rename, { do: 'retry-rollback' })],
  'wire.shape': () => [
    steps(
      { do: 'probe', name: 'an unknown verb' },
      proposed({ op: 'create' }),
      { do: 'status', proposal: 0 },
      { do: 'commit', proposal: 0 },
    ),
  ],
  'commit.proposal-once': () => [steps(create, again('new-key'))],
  'delete.referenced': ({ bench, curated, share }) => {
    const relations = curated ? curatedRelations(bench, curated) : genericRelations(bench)
    return relations.length > 0
      ? share(relations).map((relation) => steps({ do: 'delete-referenced', relation }))
      : 'it needs a record that the run can make and delete, and another that points to it'
  },
  'commit.key-reuse': () => [steps(create, write({ op: 'create' }, 'used-key'))],
  'update.stale': () => [
    steps(create, proposed({ op: 'rename', record: 0 }), rename, { do: 'commit', proposal: 0 }),
  ],
  'rollback.once': () => [steps(create, remove, undo(), undo(1))],
  'rollback.later-edit': ({ profile, trial }) =>
    profile?.fields.length === 0
      ? 'the target has only one field'
      : [steps(create, set(trial - 1, 'other'), rename, undo(1))],
  'verbs.declared-targets': (setting) => {
    const { verb_details } = setting.bench.subject.skeleton
    const listed = verb_details
      .filter(({ target }) => target)
      .map(({ verb }): Command => ({ do: 'advertised', kind: 'verb', name: verb }))
    return listed.length > 0
      ? [steps(...setting.share(listed))]
      : 'describe does not say what curated verbs write, and adapter.verbs names none to try'
  },
  'commit.replay-late': () => [steps(create, { do: 'age', commits: 20 }, again())],
}

/** Any commands in any order. */
export function machine({ bench }: Setting): fc.Arbitrary<Command[]>[] {
  const faulty: Manner[] = bench.subject.controls.faults ? ['write-then-error', 'failed-read-back'] : []
  const manner = fc.oneof(
    { arbitrary: fc.constant<Manner>('plain'), weight: 4 },
    fc.constantFrom<Manner>('overlap', ...faulty),
  )
  const command: fc.Arbitrary<Command> = fc.oneof(
    { arbitrary: fc.record({ do: fc.constant('write'), write: anyWrite, manner }), weight: 8 },
    { arbitrary: fc.record({ do: fc.constant('propose'), write: anyWrite }), weight: 2 },
    { arbitrary: fc.record({ do: fc.constant('commit'), proposal: slot, manner }), weight: 2 },
    { arbitrary: fc.record({ do: fc.constant('replay'), commit: fc.nat(8) }), weight: 2 },
    fc.record({ do: fc.constant('status'), proposal: slot }),
    fc.record({ do: fc.constant('probe'), name: fc.constantFrom(...Object.keys(PROBES)) }),
  )
  const sequence = fc
    .tuple(written(creates), fc.array(command, { minLength: 8, maxLength: 16 }))
    .map(([first, rest]) => [first, ...rest])
  return [sequence, sequence]
}
