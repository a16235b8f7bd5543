import { compiled, isObject, type JsonObject, jsonObject, show } from '@nil-bench/base'
import * as z from 'zod'
import { maybe } from './lenient.ts'
import type { NilResponse } from './transport.ts'

// Answers are read leniently: real adapters add members and use numeric ids.

const id = z.union([z.string(), z.number().transform(String)])
const text = maybe(z.string())
const flag = maybe(z.boolean())
const names = maybe(z.array(z.string()))

const compensation = maybe(z.object({ reversibility: text, token: text }))

const proposalSchema = z.object({
  id,
  verb: text,
  tier: text,
  preview: maybe(z.union([z.record(z.string(), z.string()), z.string().transform((en) => ({ en }))])),
  resolved: maybe(jsonObject),
  /** Arguments that the adapter says it will not store. */
  ignored: names,
  expires_at: text,
})

const refusalSchema = z.object({
  code: z.string().catch(''),
  message: text,
  field: text,
  candidates: maybe(z.array(z.object({ id, name: text }))),
})

const statusSchema = z.object({
  proposal: maybe(id),
  state: z.string(),
  replayed: flag,
  compensation,
  result: maybe(
    z.object({
      claim: text,
      changed: flag,
      verified: flag,
      entity: maybe(z.object({ type: text, id: maybe(id) })),
      unverified_fields: names,
      ssot: maybe(
        z.object({
          unverified_fields: names,
          fields: maybe(z.array(z.object({ field: z.string(), verified: flag }))),
        }),
      ),
      compensation,
      data: maybe(jsonObject),
    }),
  ),
})

const readProposal = compiled(proposalSchema)
const readRefusal = compiled(refusalSchema)
const readStatus = compiled(statusSchema)

/** A previewed write that waits for its commit. */
export type Proposal = { kind: 'proposal' } & z.infer<typeof proposalSchema>
/** A refusal, with its code. */
export type Refusal = { kind: 'refusal' } & z.infer<typeof refusalSchema>
/** A proposal's state, with the result once it has executed. */
export type Status = { kind: 'status' } & z.infer<typeof statusSchema>

/** An adapter's answer. `error` is an HTTP error or anything else that is not NIL. */
export type Answer = { httpStatus: number; raw: unknown } & (
  | Proposal
  | Refusal
  | Status
  | { kind: 'data'; data: JsonObject }
  | { kind: 'error' }
)

const isRefusal = (part: unknown) =>
  isObject(part) && (part.outcome === 'refusal' || part.outcome === 'refused')

/** Reads any answer of either dialect, and never throws. */
export function readAnswer({ status: httpStatus, body: raw }: NilResponse): Answer {
  if (!isObject(raw) || httpStatus >= 500) return { kind: 'error', httpStatus, raw }
  const body = isObject(raw.body) ? raw.body : raw
  const refusal = isRefusal(body) ? body : isRefusal(body.data) && body.data
  if (refusal) return { kind: 'refusal', ...readRefusal().parse(refusal), httpStatus, raw }
  if (httpStatus >= 300) return { kind: 'error', httpStatus, raw }
  const proposal = body.outcome === 'proposal' ? readProposal().safeParse(body).data : undefined
  if (proposal) return { kind: 'proposal', ...proposal, httpStatus, raw }
  const status = 'state' in body ? readStatus().safeParse(body).data : undefined
  if (status) return { kind: 'status', ...status, httpStatus, raw }
  const data = Array.isArray(body.data) ? { items: body.data } : body.data
  return isObject(data) ? { kind: 'data', data, httpStatus, raw } : { kind: 'error', httpStatus, raw }
}

export function isInState<A extends Answer>(
  answer: A,
  state: string,
): answer is A & Status & { state: string } {
  return answer.kind === 'status' && answer.state === state
}

export function tokenOf(status: Status): string | undefined {
  return status.compensation?.token ?? status.result?.compensation?.token
}

/** The fields that the adapter says did not land, wherever its dialect puts them. */
export function unverifiedFields({ result }: Status): string[] {
  const perField = result?.ssot?.fields?.filter(({ verified }) => verified === false) ?? []
  return [
    ...(result?.unverified_fields ?? []),
    ...(result?.ssot?.unverified_fields ?? []),
    ...perField.map(({ field }) => field),
  ]
}

/** An answer in a few words, without ids, so that it reads the same on every run. */
export function summarize(answer: Answer): string {
  switch (answer.kind) {
    case 'proposal':
      return `proposal (${answer.tier ?? 'no tier'})`
    case 'refusal':
      return `refused (${answer.code || 'no code'})`
    case 'status':
      return answer.replayed ? `${answer.state}, replayed` : answer.state
    case 'data':
      return 'answered'
    case 'error':
      return `HTTP ${answer.httpStatus} ${show(answer.raw, 120)}`
  }
}

/** Whether the adapter reports an unknown verb. For reads, public adapters use HTTP 404. */
export function isUnknownVerb(answer: Answer): boolean {
  return (
    answer.httpStatus === 404 || (answer.kind === 'refusal' && /UNKNOWN_VERB|^UNSUPPORTED/.test(answer.code))
  )
}

export function hasExecuted(answer: Answer): answer is Answer & Status {
  return isInState(answer, 'executed')
}

/** Whether the adapter has accepted a commit and is still processing it. */
export function isExecuting(answer: Answer): boolean {
  return isInState(answer, 'executing')
}

/** Whether a commit is still in progress: executing, or approved and waiting for a worker. */
export function isQueued(answer: Answer): boolean {
  return isExecuting(answer) || isInState(answer, 'approved')
}

/** The records in the answer to a read, under whatever name. */
export function rowsOf(answer: Answer): JsonObject[] {
  if (answer.kind !== 'data') return []
  const lists = Object.values(answer.data).filter((value) => Array.isArray(value))
  return lists.flat().filter(isObject)
}
