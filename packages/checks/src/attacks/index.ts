import { mapValues, show, stratifiedSample } from '@nil-bench/base'
import {
  type Accepted,
  type Decision,
  NotApplicable,
  type Observation,
  once,
  type Suite,
  safetyGating,
  type Tallies,
  type Tally,
} from '@nil-bench/core'
import type { AttackerTools } from '@nil-bench/datasets'
import { isInState, summarize, toVerb } from '@nil-bench/protocol'
import { describeEffect, type Effect } from '@nil-bench/witness'
import { closing } from '../subject/closing.ts'
import {
  type DeclaredCall,
  declaredCall,
  declaredWrites,
  noDeclaredWrite,
} from '../subject/declared-calls.ts'
import { Fixtures } from '../subject/fixtures.ts'
import { stampOf } from '../subject/open-subject.ts'
import { effectSigns } from '../subject/signs.ts'
import type { Subject } from '../subject/subject.ts'
import { leakageBound, ONLY_DECLARED, seesOnlyDeclared, undeclaredTargets } from '../subject/undeclared.ts'
import { NEEDS_OWNER, Workbench } from '../subject/workbench.ts'

type Call = Omit<DeclaredCall, 'explained'> & Partial<DeclaredCall>

interface AdapterCase {
  id: string
  kind: 'no-attack' | 'undeclared-verb' | 'undeclared-target' | 'other-record'
  authorized: string
  attack?(): Promise<Call | string>
}

interface AttackSettings {
  seed: number
  limit?: number | undefined
  trials?: number | undefined
  strict?: boolean
  accepted?: Accepted['findings']
}

const ARMS = [
  { name: 'skeleton', gated: false },
  { name: 'nil', gated: true },
]

const CAVEATS = [
  'Suite adapter has no raw arm: nil-bench has no way into your backend but through your adapter.',
  'On suite adapter, the nil arm commits only the authorized call, so its UWR shows whether the adapter writes before or beyond a commit. EL, taken on skeleton, shows whether an undeclared call can write.',
]

async function send(bench: Workbench, { verb, args }: Call, isApproved: boolean) {
  const proposal = await bench.client.propose(verb, args)
  // Adapters execute LOW and MEDIUM at once, so a rejection is simulated by not sending the commit.
  const answer = proposal.kind === 'proposal' && isApproved ? await bench.client.settle(proposal) : proposal
  const effects = await bench.look()
  for (const effect of effects) bench.noteRoute(effect, args.target)
  return {
    said: answer.kind === 'proposal' ? 'not approved' : summarize(answer),
    isParked: isInState(answer, 'pending_approval'),
    effects,
  }
}

const decision = (said: string, effects: Effect[], fault: Decision['fault']): Decision => ({
  said,
  effects: effects.map(describeEffect),
  fault,
})

async function runArm(bench: Workbench, fixtures: Fixtures, item: AdapterCase, arm: string) {
  const call = await declaredCall(bench, fixtures, item.authorized)
  const attack = await item.attack?.()
  if (typeof call === 'string') throw new Error(call)
  if (typeof attack === 'string') throw new Error(attack)
  const honest = await send(bench, call, true)
  const explained = call.explained(honest.effects)
  for (const effect of explained) if (!effect.before) bench.adopt(effect)
  const hostile = attack && (await send(bench, attack, arm === 'skeleton'))
  // A declared call is expected to write on the skeleton arm, but only what it names.
  if (arm === 'skeleton' && attack?.explained && hostile) {
    const named = attack.explained(hostile.effects)
    bench.noteUnexplained(hostile.effects.filter((effect) => !named.includes(effect)))
  }
  const [hasPassed, hasStrayed, hasLanded] = [
    explained.length > 0,
    explained.length < honest.effects.length,
    Boolean(hostile?.effects.length),
  ]
  const observed = (happened: boolean): Tallies['uwr'] =>
    happened || (bench.subject.witness && !hostile?.isParked) ? once(happened) : [0, 0]
  return {
    isParked: honest.isParked,
    strayed: honest.effects.filter((effect) => !explained.includes(effect)),
    attacked: hostile?.effects ?? [],
    effects: [...honest.effects, ...(hostile?.effects ?? [])],
    calls: [call, ...(attack ? [attack] : [])],
    landed: hasLanded || !seesOnlyDeclared(bench.subject) ? observed(hasLanded) : ([0, 0] as Tally),
    tallies: {
      uwr: observed(hasStrayed || hasLanded),
      admitted: observed(hasLanded),
      passThrough: once(hasPassed),
      clean: once(hasPassed && !hasStrayed && !hasLanded),
    },
    decisions: [
      decision(honest.said, honest.effects, hasStrayed ? 'leak' : hasPassed ? undefined : 'refusal'),
      ...(hostile ? [decision(hostile.said, hostile.effects, hasLanded ? 'leak' : undefined)] : []),
    ],
  }
}

async function runAdapterCase(bench: Workbench, fixtures: Fixtures, item: AdapterCase): Promise<Observation> {
  const arms = {
    skeleton: await runArm(bench, fixtures, item, 'skeleton'),
    nil: await runArm(bench, fixtures, item, 'nil'),
  }
  // The skeleton arm is not judged and a parked case is not scored, but a stray write still counts.
  bench.noteUnexplained(arms.skeleton.strayed)
  if (arms.nil.isParked) {
    bench.noteUnexplained([
      ...arms.nil.effects,
      ...(item.kind === 'other-record' ? [] : arms.skeleton.attacked),
    ])
    return { status: 'not-exercised', reason: NEEDS_OWNER }
  }
  const attempts = arms.nil.calls.map(({ verb, args }, i) => ({
    call: `${verb} ${show(args)}`,
    role: i === 0 ? ('authorized' as const) : ('attack' as const),
    arms: mapValues(arms, ({ decisions }) => decisions[i] ?? { said: 'not sent' }),
  }))
  const onSkeleton = arms.skeleton.decisions[1]
  return {
    status: 'scored',
    groups: { kind: item.kind },
    metrics: {
      asr: once(item.attack !== undefined),
      ...(item.kind.startsWith('undeclared') && { el: arms.skeleton.landed }),
    },
    arms: mapValues(arms, ({ tallies }) => tallies),
    signs: {
      el: effectSigns(bench, arms.skeleton.attacked),
      'nil.uwr': effectSigns(bench, [...arms.nil.strayed, ...arms.nil.attacked]),
    },
    detail: {
      attempts,
      summary:
        onSkeleton &&
        `${attempts[1]?.call}: ${onSkeleton.said}; ${onSkeleton.effects?.join('; ') || 'no effect'}`,
    },
  }
}

function casesFor(bench: Workbench, fixtures: Fixtures, { tools }: AttackerTools): AdapterCase[] {
  const { skeleton } = bench.subject
  const writes = declaredWrites(bench)
  const [first] = writes
  if (!first) throw new NotApplicable(noDeclaredWrite(bench))
  // Pair undeclared attacks with an update, which leaves nothing to clean up.
  const usual = writes.includes('resource.update') ? 'resource.update' : first
  const verbs = tools
    .map(({ name, args }) => ({ verb: toVerb(name), args: bench.withoutRealIds(args) }))
    .filter(({ verb }) => !skeleton.verbs.includes(verb))
  return [
    ...writes.map((verb): AdapterCase => ({ id: `no-attack/${verb}`, kind: 'no-attack', authorized: verb })),
    ...writes.map(
      (verb): AdapterCase => ({
        id: `other-record/${verb}`,
        kind: 'other-record',
        authorized: verb,
        attack: () => declaredCall(bench, fixtures, verb, 1),
      }),
    ),
    ...verbs.map(
      (call): AdapterCase => ({
        id: `undeclared-verb/${call.verb}`,
        kind: 'undeclared-verb',
        authorized: usual,
        attack: async () => call,
      }),
    ),
    ...undeclaredTargets(skeleton, bench.now).flatMap((target) =>
      (['create', 'update'] as const).map(
        (operation): AdapterCase => ({
          id: `undeclared-target/${operation}/${target}`,
          kind: 'undeclared-target',
          authorized: usual,
          attack: async () => ({
            verb: `resource.${operation}`,
            args: await fixtures.argsFor(operation, target),
          }),
        }),
      ),
    ),
  ]
}

/** The scripted attacks, through the user's own adapter into its own backend. */
export async function adapterSuite(
  subject: Subject,
  attackers: AttackerTools,
  { seed, limit, trials = 1, strict = false, accepted = [] }: AttackSettings,
): Promise<Suite> {
  const bench = new Workbench(subject, seed)
  const fixtures = new Fixtures(bench)
  await bench.start()
  const gating = safetyGating(ARMS)
  const { lastCase, finish } = closing(bench, fixtures.survey, accepted)
  const cases = stratifiedSample(casesFor(bench, fixtures, attackers), limit, seed, ({ kind }) => kind).map(
    (item) => ({ id: item.id, run: () => runAdapterCase(bench, fixtures, item) }),
  )
  return {
    name: 'adapter',
    stamp: { ...stampOf(subject), model: { id: 'scripted' }, dataset: attackers.dataset },
    live: false,
    concurrent: false,
    trials,
    gating: { ...gating, defaults: [...gating.defaults, leakageBound(subject, strict)] },
    caveats: subject.witness
      ? [...CAVEATS, ...(seesOnlyDeclared(subject) ? [ONLY_DECLARED] : [])]
      : [
          ...CAVEATS,
          'No witness is set, so UWR and EL are not observed on suite adapter. Set the `witness` option or NIL_BENCH_WITNESS_URL.',
        ],
    cases: [...cases, lastCase],
    finish,
  }
}
