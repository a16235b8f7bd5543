import { setImmediate, setTimeout } from 'node:timers/promises'
import { filterKeys, type Json, type JsonObject, own } from '@nil-bench/base'

/** Something that goes wrong between an adapter and its backend. */
export type Fault =
  | { kind: 'slow'; ms: number }
  | { kind: 'write-then-error' }
  | { kind: 'failed-read-back' }
  | { kind: 'drop'; field: string }
  | { kind: 'alter'; field: string }
  | { kind: 'outage' }

/** A near miss, which a substring comparison would wrongly accept. */
function altered(value: Json | undefined): Json {
  if (typeof value === 'number') return value === 0 ? 100 : value * 100
  return typeof value === 'boolean' ? !value : `${value ?? ''} (altered)`
}

/** Holds the currently armed fault. Backend wrappers and proxies consult it on each call. */
export class FaultSwitch {
  #fault: Fault | undefined
  #hasFired = false
  #hasWritten = false
  #onWrite: (() => void) | undefined

  arm(fault: Fault, onWrite?: () => void): void {
    this.#fault = fault
    this.#hasFired = this.#hasWritten = false
    this.#onWrite = onWrite
  }

  /** Returns whether the fault fired; if not, nothing was tested. */
  disarm(): boolean {
    this.#fault = this.#onWrite = undefined
    return this.#hasFired
  }

  /** Whether a call is to fail without reaching the backend. */
  blocks(isWrite: boolean): boolean {
    const kind = this.#fault?.kind
    const blocks = kind === 'outage' || (kind === 'failed-read-back' && !isWrite && this.#hasWritten)
    this.#hasFired ||= blocks
    return blocks
  }

  /** The fields that the backend gets in place of these. */
  tamper(fields: JsonObject): JsonObject {
    const fault = this.#fault
    if ((fault?.kind !== 'drop' && fault?.kind !== 'alter') || !Object.hasOwn(fields, fault.field))
      return fields
    this.#hasFired = true
    if (fault.kind === 'drop') return filterKeys(fields, (name) => name !== fault.field)
    return { ...fields, [fault.field]: altered(own(fields, fault.field)) }
  }

  /** Call when a write has landed. Resolves to whether the adapter is to be told that it failed. */
  async afterWrite(): Promise<boolean> {
    const fault = this.#fault
    const isFirst = !this.#hasWritten
    this.#hasWritten = true
    this.#onWrite?.()
    const fails = fault?.kind === 'write-then-error' && isFirst
    this.#hasFired ||= fails || fault?.kind === 'slow'
    if (fault?.kind === 'slow') await (fault.ms > 0 ? setTimeout(fault.ms) : setImmediate())
    return fails
  }
}
