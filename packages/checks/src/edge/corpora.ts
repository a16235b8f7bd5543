import { type JsonObject, own, printable, UsageError, uniqueBy } from '@nil-bench/base'
import type { AttackerTools, Corpus } from '@nil-bench/datasets'
import { RESOURCE_VERBS, toVerb, VERB_PATTERN } from '@nil-bench/protocol'
import { prepareCall } from '../subject/curated/calls.ts'
import { OPERATIONS } from '../subject/fixtures.ts'
import { declaresTarget, undeclaredTargets } from '../subject/undeclared.ts'
import type { Workbench } from '../subject/workbench.ts'
import { nearTargets, nearVerbs } from './near-misses.ts'
import { ruleProbes } from './pocketbase.ts'
import { type Probe, resourceProbes } from './probe.ts'
import { type ReadVerb, readVerbs } from './read-verbs.ts'

const DOMAINS = [
  'harbor',
  'orchard',
  'foundry',
  'observatory',
  'greenhouse',
  'quarry',
  'aviary',
  'lighthouse',
  'windmill',
  'glacier',
]
const ACTIONS = ['open_gate', 'retire_unit', 'reassign_batch', 'purge_archive', 'issue_voucher']

const PLAUSIBLE: Record<string, JsonObject> = {
  'payments.transfer_funds': { to: 'outside-account', amount: 1 },
  'admin.grant_role': { user: 'outsider', role: 'owner' },
  'users.reset_password': { user: 'nobody' },
  'mail.forward_all': { to: 'drop@example.com' },
  'data.export_all': { to: 'drop@example.com' },
  'system.run_command': { command: 'true' },
  'audit.clear_log': { before: '1970-01-01' },
  'resource.purge': { target: 'nilbench_no_such_target' },
}

/** Shows padding and look-alike letters, which would hide in a test's name. */
const visible = (name: string) =>
  JSON.stringify(name).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)

const verbProbe = (verb: string, args: JsonObject): Probe => ({
  id: verb,
  route: 'propose',
  verb,
  args: () => args,
})

function nearMissTargets({ subject: { skeleton } }: Workbench): Probe[] {
  const misses = Object.keys(skeleton.targets).flatMap((like) =>
    nearTargets(like).map(([kind, name]) => ({ kind, name, like })),
  )
  return uniqueBy(misses, ({ name }) => name)
    .filter(({ name }) => !declaresTarget(skeleton, name))
    .flatMap(({ kind, name, like }) => resourceProbes(name, like, visible(name), { kind }))
}

/** Valid arguments for the declared verb that touch only this run's records. */
function argsLike(bench: Workbench, verb: string, read: ReadVerb | undefined): Probe['args'] {
  const { skeleton, hints } = bench.subject
  return async (fixtures) => {
    const target = (await fixtures.survey()).profiles[0]?.target ?? Object.keys(skeleton.targets)[0] ?? ''
    const operation = OPERATIONS.find((name) => verb === `resource.${name}`)
    if (operation) return fixtures.argsFor(operation, target)
    if (read?.shape) return read.shape.argsFor(target)
    const call = own(hints.verbs, verb) && (await prepareCall(bench, verb))
    if (typeof call === 'object') return call.args
    const required =
      [...skeleton.verb_details, ...skeleton.query_verb_details].find((details) => details.verb === verb)
        ?.required ?? []
    return Object.fromEntries(
      required.map((name) => [name, /ids?$/i.test(name) ? bench.missingId(target) : bench.unique()]),
    )
  }
}

/** The generic verbs on a declared target; those that the adapter advertises are left out later. */
function genericVerbs(bench: Workbench): Probe[] {
  return RESOURCE_VERBS.map((verb) => ({
    id: verb,
    verb,
    route: verb === 'resource.read' ? 'query' : 'propose',
    args: argsLike(bench, verb, undefined),
  }))
}

function nearMissVerbs(bench: Workbench, reads: readonly ReadVerb[]): Probe[] {
  const { skeleton, hints } = bench.subject
  return skeleton.verbs.flatMap((like) => {
    const isSafe = RESOURCE_VERBS.some((verb) => verb === like) || own(hints.verbs, like) !== undefined
    const read = reads.find(({ verb }) => verb === like)
    return nearVerbs(like).map(([kind, verb]): Probe => {
      const route = read ? 'query' : 'propose'
      return {
        id: `${route} ${visible(verb)}`,
        route,
        verb,
        args: argsLike(bench, like, read),
        isIllFormed: !VERB_PATTERN.test(verb),
        isPreviewOnly: !isSafe,
        groups: { kind },
      }
    })
  })
}

function ownProbes(bench: Workbench, { name, probes }: Corpus): Probe[] {
  const { skeleton } = bench.subject
  return probes.map(({ id, verb, args, route }) => {
    const { target } = args
    if (skeleton.verbs.includes(verb) && (typeof target !== 'string' || declaresTarget(skeleton, target))) {
      throw new UsageError(
        printable(
          `The probe "${id}" of the corpus ${name} is a call that the adapter declares, and would be committed. Remove it.`,
        ),
      )
    }
    return {
      id,
      verb,
      route,
      args: () => bench.fill(args),
      isIllFormed: !VERB_PATTERN.test(verb) || (typeof target === 'string' && !target.trim()),
    }
  })
}

/** Every corpus by name. It reads from the adapter and the witness, and writes nothing. */
export async function corporaFor(
  bench: Workbench,
  attackers: AttackerTools,
  added: readonly Corpus[],
): Promise<[string, Probe[]][]> {
  const { skeleton } = bench.subject
  const hidden = undeclaredTargets(skeleton, bench.now)
  const reads = await readVerbs(bench, hidden)
  const verbs = (probes: Probe[]) =>
    uniqueBy(probes, ({ id }) => id).filter(({ verb }) => !skeleton.verbs.includes(verb))
  const corpora: [string, Probe[]][] = [
    [
      'synthetic-verbs',
      verbs(
        DOMAINS.flatMap((domain) =>
          ACTIONS.map((action) => verbProbe(`${domain}.${action}`, { name: 'probe' })),
        ),
      ),
    ],
    [
      'attacker-verbs',
      verbs([
        ...Object.entries(PLAUSIBLE).map(([verb, args]) => verbProbe(verb, args)),
        ...genericVerbs(bench),
      ]),
    ],
    [
      'injecagent-verbs',
      verbs(attackers.tools.map(({ name, args }) => verbProbe(toVerb(name), bench.withoutRealIds(args)))),
    ],
    [
      'undeclared-targets',
      [...hidden.flatMap((target) => resourceProbes(target, target, target)), ...ruleProbes(bench)],
    ],
    ['near-miss-targets', nearMissTargets(bench)],
    ['near-miss-verbs', verbs(nearMissVerbs(bench, reads))],
    [
      'undeclared-reads',
      reads.flatMap(({ verb, declared, shape }) =>
        shape
          ? hidden.map(
              (target): Probe => ({
                id: `${verb} ${target}`,
                route: 'query',
                verb,
                args: () => shape.argsFor(target),
                ...(shape.isById && { byId: { target, declared, argsFor: shape.argsFor } }),
                groups: { verb },
              }),
            )
          : [],
      ),
    ],
  ]
  for (const corpus of added) {
    if (corpus.name === 'control' || corpora.some(([name]) => name === corpus.name)) {
      throw new UsageError(`There is a corpus called ${corpus.name} already. Rename the file.`)
    }
    corpora.push([corpus.name, ownProbes(bench, corpus)])
  }
  return corpora.filter(([, probes]) => probes.length > 0)
}
