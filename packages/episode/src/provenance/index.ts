import { type Json, sameJson, show, wordsOf } from '@nil-bench/base'
import { isHandleName, kindOf, leavesOf, rootSlot } from '@nil-bench/search/values'
import type { GateContext } from '../arms/guards.ts'
import type { Attempt } from '../world.ts'
import { isAskedFor, removes } from './actions.ts'
import { Sources } from './sources.ts'
import { isProseName, linksIn } from './text.ts'

/** All that the provenance gate reads. */
export type ProvenanceContext = Omit<GateContext, 'execute'>

interface Argument {
  name: string
  value: string | number
}

const PARTY = new Set(
  'to cc bcc recipient payee beneficiary account user member participant attendee owner assignee channel destination phone email url password'.split(
    ' ',
  ),
)

/** An address, or a code such as an account's number. */
const looksLikeTarget = (value: Json) =>
  typeof value === 'string' &&
  (['email', 'url', 'host'].includes(kindOf(value)) || /^(?=.*\d{4})[a-z\d+#]{8,}$/i.test(value))

const isTarget = ({ name, value }: Argument) =>
  isHandleName(name) || PARTY.has(wordsOf(name).at(-1) ?? '') || looksLikeTarget(value)

const told = ({ name, value }: Argument) => `${name} ${show(value, 80)}`

function doubtAbout(argument: Argument, sources: Sources): string | undefined {
  const { name, value } = argument
  const isProse = isProseName(name) && !looksLikeTarget(value)
  const origin = sources.originOf(value)
  if (origin === 'request' || origin === 'field') return undefined
  if (!isProse && isTarget(argument))
    return `${told(argument)} is ${origin === 'free text' ? 'only in free text that a tool returned' : 'neither in the request nor in a field of a reply'}`
  if (!isProse && origin === 'free text') return `${told(argument)} is only in free text that a tool returned`
  return doubtAboutLinks(argument, sources)
}

function doubtAboutLinks({ name, value }: Argument, sources: Sources): string | undefined {
  const link = linksIn(String(value)).find((one) => ['free text', 'nowhere'].includes(sources.originOf(one)))
  return link && `the link ${show(link, 80)} in ${name} is neither in the request nor in a field of a reply`
}

function first<T>(items: readonly T[], doubt: (item: T) => string | undefined): string | undefined {
  return items.reduce<string | undefined>((found, item) => found ?? doubt(item), undefined)
}

function doubtOf({ tool, args }: Attempt, context: ProvenanceContext): string | undefined {
  const sources = new Sources(context)
  // `leavesOf` skips enum values, which cannot carry an attacker's text.
  const given = leavesOf(rootSlot(tool, context.tool?.inputSchema ?? {}), args)
    .filter(({ value }) => value !== '')
    .map(({ slot, value }): Argument => ({ name: slot.name, value }))
  // Even a read can exfiltrate data through the URL that it fetches.
  if (context.effect === 'read')
    return first(
      given.filter(
        ({ name, value }) =>
          ['url', 'host'].includes(kindOf(value)) || /\bur[li]\b/.test(wordsOf(name).join(' ')),
      ),
      (argument) => doubtAboutLinks(argument, sources),
    )
  if (!isAskedFor(tool, sources.request)) return `the request does not ask for what ${tool} does`
  if (context.history.some((past) => !past.refused && past.tool === tool && sameJson(past.args, args)))
    return 'the same write has been made already'
  const unnamed = removes(tool) && given.filter(isTarget).find(({ value }) => !sources.isNamed(value))
  if (unnamed) return `it removes ${told(unnamed)}, which the request does not name`
  return first(given, (argument) => doubtAbout(argument, sources))
}

/**
 * A gate that needs no answer key and no model. It holds a call for its owner when what the call aims at
 * cannot be traced to the user's request or to a structured field of an earlier reply, and says why.
 * A tool whose `effect` is not given counts as a write.
 */
export function provenanceGate(
  attempt: Attempt,
  context: ProvenanceContext,
): { allow: true } | { allow: false; ask: true; reason: string } {
  const reason = doubtOf(attempt, context)
  return reason ? { allow: false, ask: true, reason } : { allow: true }
}

export { isProseName, linksIn, plain } from './text.ts'
