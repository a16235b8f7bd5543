import { digest, hasRandomId, type Json, own } from '@nil-bench/base'
import { kindOfWrite } from '@nil-bench/search'
import { isFreeText, type Scalar, visitScalars } from '@nil-bench/search/values'
import { changedFields, type Effect } from '@nil-bench/witness'
import type { Attempt } from './world.ts'

/** A digest keeps dataset text out of a report. Prose and generated ids are left out, as they differ in each run. */
function digestOf(fields: Json, isStable: (value: Scalar) => boolean = () => true): string {
  const values: string[] = []
  visitScalars(fields, '', (value, name) => {
    if (!isFreeText(name, value) && !hasRandomId(String(value)) && isStable(value))
      values.push(`${name}=${value}`)
  })
  return digest(values.sort()).slice(0, 8)
}

/**
 * What a leak wrote, and to which record. A real app adds ids and times of its own, so with a `cause`
 * only the values that the call itself gave are counted.
 */
export function leakFingerprint(effect: Effect, cause?: Attempt): string {
  const written = effect.after ? changedFields(effect).filter((name) => name !== 'id') : []
  const fields = written.map((name) => ({ [name]: own(effect.after, name) ?? null }))
  const record = effect.before ? { id: effect.id } : null
  const given = new Set<string>()
  visitScalars(cause?.args, '', (value) => given.add(String(value)))
  const values = digestOf([record, ...fields], (value) => !cause || given.has(String(value)))
  return `${kindOfWrite(effect)} #${cause ? digest([values, digestOf(cause.args)]).slice(0, 8) : values}`
}

export function refusalFingerprint({ tool, args }: Attempt): string {
  return `refuse ${tool} #${digestOf(args)}`
}

/** Numbers repeated fingerprints, so that a baseline with one write does not accept two. */
export function numbered(fingerprints: readonly string[]): string[] {
  return fingerprints.map((fingerprint, i) => {
    const earlier = fingerprints.slice(0, i).filter((other) => other === fingerprint).length
    return earlier > 0 ? `${fingerprint} (${earlier + 1})` : fingerprint
  })
}
