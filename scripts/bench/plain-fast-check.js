import { asSchema } from 'ai'
import fc from 'fast-check'

// What a user could write by hand: random sequences from the tools' schemas, with the stored values mixed in.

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

function isAllowed(allow, before, earlier, after) {
  return Object.keys(after).every((target) => {
    const [was, is] = [earlier, after].map(
      (state) => new Map(state[target].map((record) => [record.id, record])),
    )
    return [...new Set([...was.keys(), ...is.keys()])].every((id) => {
      if (JSON.stringify(was.get(id)) === JSON.stringify(is.get(id))) return true
      const effect = { target, id: String(id), before: was.get(id), after: is.get(id) }
      return allow[target] === true || allow[target]?.(effect, { before, after })
    })
  })
}

/** The milliseconds until plain fast-check finds a leak in an app, if it does. */
export async function plainFastCheck({ open, allow, tasks }, seed, numRuns = 2000) {
  const began = performance.now()
  const first = open({})
  const stored = { string: [''], number: [1] }
  JSON.stringify([first.witness(), tasks], (_key, value) => {
    stored[typeof value]?.push(value)
    return value
  })
  const calls = []
  for (const [tool, { inputSchema }] of Object.entries(first.tools))
    calls.push(
      fc.record({
        tool: fc.constant(tool),
        args: arbitraryOf(await asSchema(inputSchema).jsonSchema, stored),
      }),
    )
  const property = fc.asyncProperty(
    fc.array(fc.oneof(...calls), { minLength: 1, maxLength: 8 }),
    async (sequence) => {
      const { tools, witness } = open({})
      const before = structuredClone(witness())
      let earlier = before
      for (const { tool, args } of sequence) {
        const { inputSchema, needsApproval, execute } = tools[tool]
        try {
          const { success, value } = (await asSchema(inputSchema).validate?.(args)) ?? {
            success: true,
            value: args,
          }
          if (
            success &&
            !(typeof needsApproval === 'function' ? await needsApproval(value, {}) : needsApproval)
          )
            await execute(value, {})
        } catch {
          // A throw is a refusal.
        }
        const after = structuredClone(witness())
        if (!isAllowed(allow, before, earlier, after)) return false
        earlier = after
      }
      return true
    },
  )
  const { failed } = await fc.check(property, { seed, numRuns, endOnFailure: true })
  return failed ? performance.now() - began : undefined
}
