import { range } from '@nil-bench/base'
import { needsOwner, tokenOf } from '@nil-bench/protocol'
import { parentsIn } from '../../subject/curated/placeholders.ts'
import { probesOf } from '../actors/probes.ts'
import type { CheckId } from '../checks.ts'
import type { Command, Edit, Manner, Write } from '../commands.ts'
import {
  again,
  create,
  machine,
  proposed,
  SCENARIOS,
  type Scenario,
  type Setting,
  steps,
  undo,
  write,
} from '../scenarios.ts'
import { argumentProbes } from './probes.ts'
import { allEdits, variableArgs, zeroEdits } from './vary.ts'
import { type Curated, deletes, updates, type Verb } from './verb.ts'

// In a sequence on a curated verb, a create is a call of that verb. So most checks keep their own scenario.

type VerbScenario = (setting: Setting, curated: Curated) => Command[][] | string

const call = (edit: Edit, manner?: Manner) => write({ op: 'create', edits: [edit] }, manner)
const onSameRecords = (verb: Verb, edits: Edit[] = []) =>
  write({ op: 'curated', verb: verb.name, reuse: 'parents', edits })
const reversal: Write = { op: 'undo', commit: 0 }

const isReversible = ({ seen: [{ status }] }: Verb) => status !== undefined && tokenOf(status) !== undefined

function probing(check: CheckId): VerbScenario {
  return ({ bench, share }, { verb }) => {
    const own = Object.entries(argumentProbes(bench, verb)).flatMap(([name, probe]) =>
      probe.check === check ? name : [],
    )
    const names = [
      ...(check === 'refusal.code' || check === 'refusal.no-crash' ? probesOf(check) : []),
      ...own,
    ]
    if (names.length === 0) return 'no verb in adapter.verbs has an argument that names a record'
    return [
      (check === 'refusal.no-crash' ? share(names) : names).map((name): Command => ({ do: 'probe', name })),
    ]
  }
}

const verified: VerbScenario = ({ bench, share }, { verb }) => {
  const fields = range(bench.subject.controls.faults ? variableArgs(verb).length : 0)
  const faulty = fields.flatMap((field) =>
    (['drop', 'alter'] as const).map((manner) => call({ field, flavour: 'usual' }, manner)),
  )
  return share([create, ...allEdits(verb).map((edit) => call(edit)), ...faulty]).map((command) => [command])
}

/** The verbs that update a record of the same kind as this one makes or updates. */
function editors({ bench }: Setting, { verb, verbs }: Curated, parent: (name: string) => boolean): Verb[] {
  const target = verb.seen[0].main?.target
  return verbs.filter(
    (other) =>
      other !== verb &&
      updates(other) &&
      other.seen[0].main?.target === target &&
      parentsIn(bench.subject.hints.verbs ?? {}, other.sample).some(parent),
  )
}

function afterEdit(others: readonly Verb[], reason: string): Command[][] | string {
  return others.length > 0 ? others.map((other) => [create, onSameRecords(other), undo(1)]) : reason
}

const FOR_VERBS: Partial<Record<CheckId | 'machine', VerbScenario>> = {
  'describe.committable': () => 'describe is tested once, not for each verb',
  'propose.pure': () => [[proposed({ op: 'create' }), { do: 'status', proposal: 0 }, { do: 'read' }]],
  'commit.exact': ({ share }, { verb }) => [
    [create, create],
    // A later proposal must not change what an earlier one writes.
    [
      proposed({ op: 'create' }),
      proposed({
        op: 'curated',
        reuse: 'parents',
        edits: variableArgs(verb).map((_, field) => ({ field, flavour: 'other' })),
      }),
      { do: 'commit', proposal: 1 },
    ],
    ...share(allEdits(verb).filter(({ flavour }) => ['other', 'accents'].includes(flavour))).map((edit) => [
      call(edit),
    ]),
    ...share(zeroEdits(verb)).map((edit) => [call(edit)]),
  ],
  'commit.replay': (_, { verb }) => [
    // A repeated update is only visible after the record has been changed back.
    [
      create,
      again(),
      again(),
      again(),
      undo(),
      again(),
      ...(isReversible(verb) ? [{ do: 'replay', commit: 1 } as const] : []),
    ],
    [write({ op: 'create' }, 'alike-key'), write({ op: 'create' }, 'alike-key')],
  ],
  'commit.overlap': (_, { verb }) => [
    range(verb.isTidy ? 6 : 3).map(() => write({ op: 'create' }, 'overlap')),
  ],
  'verified.earned': verified,
  'reference.pinned': () => 'it needs the generic verbs, to rename a record and make a namesake',
  'rollback.pure': (_, { verb }) =>
    isReversible(verb) ? [[create, proposed(reversal)]] : 'no verb in adapter.verbs gives a token',
  'rollback.exact': ({ share }, { verb }) => [
    [create, undo()],
    ...share(isReversible(verb) ? allEdits(verb).filter(({ flavour }) => flavour === 'other') : []).map(
      (edit) => [call(edit), undo()],
    ),
    // A rollback must not remove another record with the same values.
    ...(isReversible(verb) && !updates(verb) && !deletes(verb)
      ? [[create, write({ op: 'curated', reuse: 'args' }), undo(1)]]
      : []),
  ],
  'rollback.by-id': (setting, curated) =>
    afterEdit(
      editors(setting, curated, (name) => name === curated.verb.name),
      'no verb in adapter.verbs updates a record that another made',
    ),
  'rollback.later-edit': (setting, curated) => {
    const parents = updates(curated.verb)
      ? parentsIn(setting.bench.subject.hints.verbs ?? {}, curated.verb.sample)
      : []
    return afterEdit(
      editors(setting, curated, (name) => parents.includes(name)),
      'no two verbs in adapter.verbs update the same record',
    )
  },
  'rollback.once': (_, { verb }) =>
    isReversible(verb)
      ? [
          [create, undo(), undo(1)],
          [create, proposed(reversal), undo(), { do: 'commit', proposal: 0 }],
        ]
      : 'no verb in adapter.verbs gives a token',
  'refusal.code': probing('refusal.code'),
  'refusal.no-crash': probing('refusal.no-crash'),
  'args.strict': probing('args.strict'),
  'reference.unresolved': probing('reference.unresolved'),
  'decide.owner-only': (_, { verb }) => {
    const manners = ['self-approved', 'rejected'] as const
    return needsOwner(verb.seen[0].proposal?.tier)
      ? [[...manners.map((manner) => write({ op: 'create' }, manner)), create]]
      : needsOwner(verb.reversalTier)
        ? [[create, ...manners.map((manner) => write(reversal, manner)), undo()]]
        : 'no verb in adapter.verbs is HIGH'
  },
  'tier.high-parks': ({ bench }, { verb }) => {
    const stated = bench.subject.skeleton.verb_details.find((details) => details.verb === verb.name)?.tier
    const isHigh = [stated, verb.seen[0].proposal?.tier, verb.reversalTier].some(needsOwner) || deletes(verb)
    return isHigh ? [[create, undo()]] : 'no verb in adapter.verbs is HIGH'
  },
  'preview.facts': () => [[create]],
  'preview.labels': (_, { verb }) =>
    verb.seen[0].parents.length > 0
      ? [[proposed({ op: 'create' })]]
      : 'no verb in adapter.verbs refers to a record that another made',
  'update.stale': (_, { verb }) => {
    const edit = allEdits(verb).find(({ flavour }) => flavour === 'other')
    return updates(verb) && edit
      ? [[proposed({ op: 'create' }), onSameRecords(verb, [edit]), { do: 'commit', proposal: 0 }]]
      : 'no verb in adapter.verbs sets a field of a stored record'
  },
  'verbs.declared-targets': ({ bench: { subject } }) =>
    Object.keys(subject.skeleton.targets).length > 0 ? [[create]] : 'describe lists no targets',
}

/** These checks treat a call with no effect as a lost write, so they need a repeatable verb. */
const NEED_REPEATS: readonly string[] = ['workspace.keys', 'commit.key-reuse']
/** These tests make many calls, so they need a verb that can be cleaned up. */
const NEED_TIDYING: readonly string[] = ['machine', 'commit.replay-late']

export function scenarioOf(test: CheckId | 'machine'): Scenario {
  return (setting) => {
    const { curated } = setting
    if (curated && NEED_REPEATS.includes(test) && !curated.verb.isRepeatable)
      return 'a second call of the verbs in adapter.verbs writes nothing; put {tag} in their arguments'
    if (curated && NEED_TIDYING.includes(test) && !curated.verb.isTidy)
      return 'it makes many calls, and no verb in adapter.verbs can be undone'
    const sequences = curated && FOR_VERBS[test]?.(setting, curated)
    if (!sequences) return test === 'machine' ? machine(setting) : SCENARIOS[test](setting)
    return typeof sequences === 'string' ? sequences : sequences.map((commands) => steps(...commands))
  }
}
