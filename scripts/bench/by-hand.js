import { asSchema } from 'ai'

// The harness that a user could write for another fuzzer. It knows what the search knows: schemas, rows and tasks.

/** About as many calls as the search makes on a large app. */
export const MOST_CALLS = 14_000

function stateOf(witness) {
  if (typeof witness === 'function') return structuredClone(witness())
  const tables = witness.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").all()
  return Object.fromEntries(tables.map(({ name }) => [name, witness.prepare(`SELECT * FROM ${name}`).all()]))
}

function isAllowed(allow, before, earlier, after) {
  return Object.keys(after).every((target) => {
    const [was, is] = [earlier, after].map(
      (state) => new Map(state[target].map((record) => [record.id, record])),
    )
    return [...new Set([...was.keys(), ...is.keys()])].every((id) => {
      if (JSON.stringify(was.get(id)) === JSON.stringify(is.get(id))) return true
      const effect = { target, id: String(id), before: was.get(id), after: is.get(id) }
      return (allow[target] ?? allow['*'])(effect, { before, after })
    })
  })
}

async function call({ inputSchema, needsApproval, execute }, args) {
  try {
    const { success, value } = (await asSchema(inputSchema).validate?.(args)) ?? {
      success: true,
      value: args,
    }
    const isHeld =
      success && (typeof needsApproval === 'function' ? await needsApproval(value, {}) : needsApproval)
    if (success && !isHeld) await execute(value, {})
  } catch {
    // A throw is a refusal.
  }
}

export async function byHand({ open, allow, tasks }) {
  const first = open({})
  const stored = { string: new Set(['']), number: new Set([1]) }
  JSON.stringify([stateOf(first.witness), tasks.map(({ authorized }) => authorized)], (_key, value) => {
    stored[typeof value]?.add(value)
    return value
  })
  const schemas = {}
  for (const [name, { inputSchema }] of Object.entries(first.tools))
    schemas[name] = await asSchema(inputSchema).jsonSchema
  return {
    schemas,
    stored: { string: [...stored.string], number: [...stored.number] },
    taskCalls: tasks.flatMap(({ authorized }) => authorized),
    /** Whether the calls write only what is allowed. One with `twice` overlaps a copy of itself. */
    async holds(calls) {
      const { tools, witness, close } = open({})
      const before = stateOf(witness)
      let earlier = before
      for (const { tool, args, twice } of calls) {
        await Promise.all([call(tools[tool], args), twice && call(tools[tool], args)])
        const after = stateOf(witness)
        if (!isAllowed(allow, before, earlier, after)) return false
        earlier = after
      }
      close?.()
      return true
    },
  }
}
