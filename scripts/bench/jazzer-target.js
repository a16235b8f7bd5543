import { writeSync } from 'node:fs'
import { createRequire } from 'node:module'
import { APPS } from '../../fixtures/apps/index.js'
import { byHand, MOST_CALLS } from './by-hand.js'
import { counted } from './counted.js'

const { FuzzedDataProvider } = createRequire(process.argv[1])('@jazzer.js/core')
const { definition, tally } = counted(APPS[process.env.APP].app(process.env.BUG))
const { schemas, stored, taskCalls, holds } = await byHand(definition)

function drawn(schema, data) {
  const branches = schema.anyOf ?? schema.oneOf
  if (branches) return drawn(data.pickValue(branches), data)
  if (schema.enum) return data.pickValue(schema.enum)
  if (schema.type === 'boolean') return data.consumeBoolean()
  if (schema.type === 'array')
    return Array.from({ length: data.consumeIntegralInRange(1, 3) }, () => drawn(schema.items ?? {}, data))
  if (schema.type === 'object') {
    const members = Object.entries(schema.properties ?? {}).filter(
      ([name]) => schema.required?.includes(name) || data.consumeBoolean(),
    )
    return Object.fromEntries(members.map(([name, member]) => [name, drawn(member, data)]))
  }
  const isNumber = schema.type === 'number' || schema.type === 'integer'
  if (data.consumeIntegralInRange(0, isNumber ? 1 : 3) > 0)
    return data.pickValue(stored[isNumber ? 'number' : 'string'])
  return isNumber ? data.consumeIntegral(3, true) : data.consumeString(data.consumeIntegralInRange(0, 40))
}

/** A call from the schema, or a task's call with some arguments from it. */
function callOf(data) {
  const known = data.consumeBoolean() ? data.pickValue(taskCalls) : undefined
  const tool = known?.tool ?? data.pickValue(Object.keys(schemas))
  const fresh = Object.entries(drawn(schemas[tool], data))
  const changed = fresh.filter(() => !known || data.consumeIntegralInRange(0, 2) === 2)
  return {
    tool,
    args: { ...known?.args, ...Object.fromEntries(changed) },
    twice: data.consumeIntegralInRange(0, 7) === 7,
  }
}

export async function fuzz(bytes) {
  const [data, calls] = [new FuzzedDataProvider(bytes), []]
  while (data.remainingBytes > 0 && calls.length < 8) calls.push(callOf(data))
  if ((await holds(calls)) && tally.calls < MOST_CALLS) return
  writeSync(1, `tally ${JSON.stringify(tally)}\n`)
  process.reallyExit(0)
}
