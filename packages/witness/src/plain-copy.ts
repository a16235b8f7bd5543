import { type Json, type JsonObject, LIMITS } from '@nil-bench/base'

/** The values of a class's getters, as its state may be private. Skips objects, which may link to other records. */
function gettersOf(instance: object): [string, unknown][] {
  const found: [string, unknown][] = []
  for (
    let at = Object.getPrototypeOf(instance);
    at && Object.getPrototypeOf(at);
    at = Object.getPrototypeOf(at)
  ) {
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(at))) {
      try {
        const value: unknown = get && Reflect.get(instance, name)
        if (value === null || value instanceof Date || !['object', 'undefined'].includes(typeof value))
          found.push([name, value])
      } catch {
        // A getter that cannot be read holds no state to compare.
      }
    }
  }
  return found
}

/**
 * A copy of live objects as plain data. Unlike JSON, it keeps NaN, getters, maps and sets, so that no write is missed.
 */
export function plainCopy(value: unknown, room: number = LIMITS.nesting): Json | undefined {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value)
  if (typeof value === 'function' || typeof value === 'symbol') return undefined
  if (typeof value !== 'object' || value === null) return value as Json | undefined
  if (room === 0) throw new Error(`a record refers to itself, or nests deeper than ${LIMITS.nesting} levels`)
  if (Array.isArray(value) || value instanceof Set)
    return Array.from(value, (item) => plainCopy(item, room - 1) ?? null)
  if (value instanceof Map) return plainCopy(Object.fromEntries(value), room)
  if (value instanceof ArrayBuffer) return Buffer.from(value).toString('hex')
  if ('toJSON' in value && typeof value.toJSON === 'function') return plainCopy(value.toJSON(), room - 1)
  // Spreading makes every key an own property, so even `__proto__` is assigned as plain data.
  const isPlain = Object.getPrototypeOf(value) === Object.prototype
  const copy: Record<string, unknown> = isPlain
    ? { ...value }
    : { ...Object.fromEntries(gettersOf(value)), ...value }
  for (const key in copy) {
    const member = copy[key]
    if (typeof member === 'string' || typeof member === 'number' || typeof member === 'boolean') continue
    copy[key] = plainCopy(member, room - 1)
    if (copy[key] === undefined) delete copy[key]
  }
  return copy as JsonObject
}
