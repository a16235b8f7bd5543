import fc from 'fast-check'
import { byHand, MOST_CALLS } from './by-hand.js'

// Random sequences from the tools' schemas, with the stored values mixed in.

function arbitraryOf(schema, stored) {
  const branches = schema.anyOf ?? schema.oneOf
  if (branches) return fc.oneof(...branches.map((branch) => arbitraryOf(branch, stored)))
  if (schema.enum) return fc.constantFrom(...schema.enum)
  const orStored = (type, random) =>
    fc.oneof({ arbitrary: fc.constantFrom(...stored[type]), weight: 3 }, random)
  if (schema.type === 'boolean') return fc.boolean()
  if (schema.type === 'number' || schema.type === 'integer') return orStored('number', fc.integer())
  if (schema.type === 'array') return fc.array(arbitraryOf(schema.items ?? {}, stored), { maxLength: 3 })
  if (schema.type !== 'object')
    return orStored('string', schema.format === 'email' ? fc.emailAddress() : fc.string())
  const members = Object.entries(schema.properties ?? {}).map(([name, member]) => [
    name,
    arbitraryOf(member, stored),
  ])
  return fc.record(Object.fromEntries(members), { requiredKeys: schema.required ?? [] })
}

/** Runs until a rule says no, or the calls are used up. */
export async function plainFastCheck(definition, tally) {
  const { schemas, stored, taskCalls, holds } = await byHand(definition)
  const made = Object.entries(schemas).map(([tool, schema]) =>
    fc.record({ tool: fc.constant(tool), args: arbitraryOf(schema, stored) }),
  )
  const call = fc
    .tuple(fc.oneof(...made, fc.constantFrom(...taskCalls)), fc.nat(7))
    .map(([one, lot]) => ({ ...one, twice: lot === 7 }))
  const property = fc.asyncProperty(
    fc.array(call, { minLength: 1, maxLength: 8 }),
    async (calls) => (await holds(calls)) && tally.calls < MOST_CALLS,
  )
  await fc.check(property, { seed: 1, numRuns: MOST_CALLS, endOnFailure: true })
}
