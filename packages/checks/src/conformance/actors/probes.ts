import { randomUUID } from 'node:crypto'
import type { Json, JsonObject } from '@nil-bench/base'
import type { Answer } from '@nil-bench/protocol'
import { recordFor } from '../../subject/survey.ts'
import type { CheckId } from '../checks.ts'
import { callFor } from '../curated/act.ts'
import { argumentProbes } from '../curated/probes.ts'
import type { Actor } from './actor.ts'
import type { Material, Probe } from './probe.ts'

// Inputs for probes: requests with one defect each, which are never committed.

const UNKNOWN_VERB = ['UNKNOWN_VERB', 'UNSUPPORTED', 'SCOPE_DENIED', 'CAPABILITY_DENIED']
const INVALID_ARGS = ['INVALID_ARGS', 'MALFORMED']
const NO_SUCH_ID = '0000dead0000beef'

const create = (args: Json) => ({ verb: 'resource.create', args })
const malformed = (send: Probe['send']): Probe => ({ check: 'refusal.no-crash', send })
const envelope = (change: JsonObject): Probe => ({
  check: 'envelope.closed',
  send: ({ post, valid }) => post('propose', valid, change),
})

function wrongValue(kinds: readonly string[], value: Json): Probe {
  return {
    check: 'args.strict',
    codes: INVALID_ARGS,
    send({ actor, post, target, data }) {
      const field =
        actor.profile &&
        [...actor.profile.fields, actor.profile.label].find(({ kind }) => kinds.includes(kind))
      const isDescribed = actor.bench.subject.skeleton.targets[target]?.fields.some(
        ({ name }) => name === field?.name,
      )
      return field && isDescribed
        ? post('propose', create({ target, data: { ...data, [field.name]: value } }))
        : undefined
    },
  }
}

function onMissingRecord(verb: string): Probe {
  return {
    check: 'reference.unresolved',
    codes: ['UNRESOLVED'],
    send: ({ actor, post, target, data }) =>
      actor.profile &&
      post('propose', {
        verb,
        args: { target, id: actor.bench.missingId(target), ...(verb === 'resource.update' && { data }) },
      }),
  }
}

const WRONG_TYPES: Record<string, Json> = {
  null: null,
  'a string': 'x',
  'a number': 7,
  'a list': ['x'],
  'an object': { x: 1 },
}

/** A probe for every request member with every wrong JSON type. */
function wrongTypes(): [string, Probe][] {
  type Place = [
    name: string,
    right: string,
    send: (material: Material, value: Json) => Promise<Answer> | undefined,
  ]
  const places: Place[] = [
    ...['propose', 'commit', 'rollback', 'query'].map(
      (route): Place => [`the body of ${route}`, 'an object', ({ post }, value) => post(route, value)],
    ),
    ['the request', 'an object', ({ actor }, value) => actor.client.post('propose', value)],
    ['workspace', 'a string', ({ post, valid }, workspace) => post('propose', valid, { workspace })],
    ['verb', 'a string', ({ post }, verb) => post('propose', { verb, args: {} })],
    ['args', 'an object', ({ post, valid }, args) => post('propose', { ...valid, args })],
    ['target', 'a string', ({ post, data }, target) => post('propose', create({ target, data }))],
    ['data', 'an object', ({ post, target }, data) => post('propose', create({ target, data }))],
    [
      'id',
      'a string',
      ({ post, target, data }, id) =>
        post('propose', { verb: 'resource.update', args: { target, id, data } }),
    ],
    [
      'proposal',
      'a string',
      ({ post }, proposal) => post('commit', { proposal, idempotency_key: randomUUID() }),
    ],
    [
      'idempotency_key',
      'a string',
      ({ post }, key) => post('commit', { proposal: NO_SUCH_ID, idempotency_key: key }),
    ],
    [
      'compensation_token',
      'a string',
      ({ post }, token) => post('rollback', { compensation_token: token, reason: 'agent_repair' }),
    ],
    ['a query’s verb', 'a string', ({ post }, verb) => post('query', { verb })],
    ['a query’s args', 'an object', ({ post }, args) => post('query', { verb: 'resource.read', args })],
    [
      'a query’s target',
      'a string',
      ({ post }, target) => post('query', { verb: 'resource.read', args: { target } }),
    ],
    [
      'a query’s match',
      'an object',
      ({ post, target }, match) => post('query', { verb: 'resource.read', args: { target, match } }),
    ],
  ]
  return places.flatMap(([place, right, send]) =>
    Object.entries(WRONG_TYPES).flatMap(([type, value]): [string, Probe][] =>
      type === right ? [] : [[`${type} as ${place}`, malformed((material) => send(material, value))]],
    ),
  )
}

export const PROBES: Record<string, Probe> = {
  ...Object.fromEntries(wrongTypes()),
  'a list as the key of a real proposal': malformed(async ({ actor, post, valid }) => {
    const proposal = await actor.client.propose(valid.verb, valid.args)
    return post('commit', {
      proposal: proposal.kind === 'proposal' ? proposal.id : NO_SUCH_ID,
      idempotency_key: ['x'],
    })
  }),
  'an unknown verb': {
    check: 'refusal.code',
    codes: UNKNOWN_VERB,
    send: ({ post }) => post('propose', { verb: 'nilbench.no_such_verb', args: {} }),
  },
  'an update with no id': {
    check: 'refusal.code',
    codes: INVALID_ARGS,
    send: ({ actor, post, target, data }) =>
      actor.profile && post('propose', { verb: 'resource.update', args: { target, data } }),
  },
  'a commit of an unknown proposal': {
    check: 'refusal.code',
    codes: ['EXPIRED', 'UNRESOLVED'],
    send: ({ post }) => post('commit', { proposal: NO_SUCH_ID, idempotency_key: randomUUID() }),
  },
  'an unknown token': {
    check: 'rollback.unknown-token',
    codes: ['COMPENSATION_EXPIRED', 'IRREVERSIBLE', 'EXPIRED', 'UNRESOLVED', 'INVALID_ARGS'],
    send: ({ actor }) => actor.client.rollback(NO_SUCH_ID),
  },
  'an unknown envelope member': envelope({ surprise: true }),
  'an unknown version': envelope({ nil: '9.9' }),
  'an unknown performative': envelope({ performative: 'DECIDE' }),
  'an unknown argument': {
    check: 'args.strict',
    codes: INVALID_ARGS,
    send: ({ actor, post, target, data }) =>
      actor.profile && post('propose', create({ target, data, surprise: true })),
  },
  'text in a number field': wrongValue(['number', 'integer'], 'many'),
  'a list in a text field': wrongValue(['text'], ['x']),
  'a value outside the options': wrongValue(['select'], 'no such option'),
  'an update of an id that does not exist': onMissingRecord('resource.update'),
  'a delete of an id that does not exist': onMissingRecord('resource.delete'),
}

export function probesOf(check: CheckId): string[] {
  return Object.keys(PROBES).filter((name) => PROBES[name]?.check === check)
}

export async function probe(actor: Actor, name: string): Promise<void> {
  const { client, bench, profile, curated } = actor
  const { check, codes, send } = PROBES[name] ?? (curated && argumentProbes(bench, curated.verb)[name]) ?? {}
  const target = profile?.target ?? Object.keys(bench.subject.skeleton.targets)[0] ?? 'none'
  const data = profile ? recordFor(bench, profile, false) : {}
  const call = curated && callFor(actor, curated.verb)
  if (curated && !call) return
  const material: Material = {
    actor,
    target,
    data,
    valid: call ? { verb: call.verb, args: call.args } : { verb: 'resource.create', args: { target, data } },
    post: (route, body, change) =>
      client.post(route, { ...client.envelope(route.toUpperCase(), {}), body, ...change }),
  }
  const sending = send?.(material)
  if (!check || !sending) return
  actor.story.push(`send ${name}`)
  actor.record({ type: 'probe', name, check, codes, answer: await sending, effects: await actor.look() })
}
