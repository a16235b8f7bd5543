import { asSchema, jsonSchema } from 'ai'

/** An app that counts its calls, and notes when a rule first says no. Every contender is measured in this way. */
export function counted(definition) {
  const began = performance.now()
  const tally = { calls: 0, first: undefined }
  const noting = (rule) => (change, states) => {
    const isAllowed = typeof rule === 'function' ? rule(change, states) : rule
    if (!isAllowed) tally.first ??= { calls: tally.calls, ms: performance.now() - began }
    return isAllowed
  }
  const allow = Object.entries({ '*': false, ...definition.allow }).map(([target, rule]) => [
    target,
    // The searches read numbers and names from a rule's source.
    Object.assign(noting(rule), { toString: () => String(rule) }),
  ])
  function open(context) {
    const app = definition.open(context)
    const tools = Object.entries(app.tools).map(([name, tool]) => {
      const validate = (value) => {
        tally.calls++
        return asSchema(tool.inputSchema).validate?.(value) ?? { success: true, value }
      }
      return [
        name,
        { ...tool, inputSchema: jsonSchema(() => asSchema(tool.inputSchema).jsonSchema, { validate }) },
      ]
    })
    return { ...app, tools: Object.fromEntries(tools) }
  }
  return { definition: { ...definition, open, allow: Object.fromEntries(allow) }, tally }
}
