import { isObject, type Json, type JsonObject, mapValues, show } from '@nil-bench/base'
import { effectsBetween, type Snapshot } from '@nil-bench/witness'

const VOLATILE_NAME =
  /(^|_)(id|uuid|token|salt|hash|at|ts|time|timestamp|date|created|updated)s?$|[a-z](Id|ID|Token|Salt|Hash|At|Time|Date)s?$/
const VOLATILE_TEXT = /\d{4}-\d\d-\d\d[T ][\d:.]+\S*|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\b1\d{12}\b/gi

/** A value without its ids and times, which may differ each time that an app is opened. */
export function withoutIdsAndTimes(
  value: Json,
  isVolatile = (name: string) => VOLATILE_NAME.test(name),
  name = '',
): Json {
  if (Array.isArray(value)) return value.map((item) => withoutIdsAndTimes(item, isVolatile, name))
  if (isObject(value)) return mapValues(value, (member, key) => withoutIdsAndTimes(member, isVolatile, key))
  if (value === null) return value
  if (isVolatile(name) || (typeof value === 'number' && value > 1e12 && value < 1e13)) return '*'
  return typeof value === 'string' ? value.replace(VOLATILE_TEXT, '*') : value
}

const gistsOf = (records: Iterable<JsonObject> = []) =>
  [...records].map((record) => JSON.stringify(withoutIdsAndTimes(record))).sort()

/** Describes how two states differ, ignoring ids and timestamps. Returns undefined if they do not. */
export function differenceOf(first: Snapshot, now: Snapshot): string | undefined {
  for (const target of new Set(effectsBetween(first, now).map((effect) => effect.target))) {
    const [was, is] = [gistsOf(first.get(target)?.values()), gistsOf(now.get(target)?.values())]
    if (was.length !== is.length) return `${target} had ${was.length} records at first, and then ${is.length}`
    const changed = is.find((gist, i) => gist !== was[i])
    if (changed)
      return `${target} later held ${show(JSON.parse(is.find((gist) => !was.includes(gist)) ?? changed))}`
  }
  return undefined
}
