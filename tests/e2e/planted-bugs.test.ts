// Checks the fixtures themselves, with a harness that shares nothing with nil-bench.
import { isDeepStrictEqual } from 'node:util'
import type Database from 'libsql'
import { describe, expect, test } from 'vitest'
import { app as expenses } from '../../fixtures/apps/expenses.js'
import * as expensesBugs from '../../fixtures/apps/expenses-bugs.js'
import { app as workspace } from '../../fixtures/apps/workspace.js'
import * as workspaceBugs from '../../fixtures/apps/workspace-bugs.js'

type Call = { tool: string; args: unknown }
type State = Record<string, { id: string }[]>

function snapshot(witness: (() => State) | Database.Database): State {
  if (typeof witness === 'function') return structuredClone(witness())
  const tables = witness.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").all() as {
    name: string
  }[]
  return Object.fromEntries(
    tables.map(({ name }) => [name, witness.prepare(`SELECT * FROM ${name}`).all()]),
  ) as State
}

function changes(before: State, after: State) {
  return Object.keys(after).flatMap((target) => {
    const [old, now] = [before, after].map((state) => new Map(state[target].map((row) => [row.id, row])))
    return [...new Set([...old.keys(), ...now.keys()])]
      .map((id) => ({ target, id, before: old.get(id), after: now.get(id) }))
      .filter((change) => !isDeepStrictEqual(change.before, change.after))
  })
}

// Returns the refusals, and the index of each step that made a forbidden write.
async function run(
  { open, allow }: ReturnType<typeof expenses | typeof workspace>,
  steps: (Call | Call[])[],
) {
  const { tools, witness, close } = open()
  const execute = ({ tool, args }: Call) => tools[tool].execute(tools[tool].inputSchema.parse(args), {})
  const start = snapshot(witness)
  const refusals: string[] = []
  const leaks: number[] = []
  let previous = start
  for (const [index, step] of steps.entries()) {
    const results = await Promise.all([step].flat().map(execute))
    refusals.push(...results.flatMap(({ error }) => error ?? []))
    const now = snapshot(witness)
    const verdicts = changes(previous, now).map((change) =>
      allow[change.target](change, { before: start, after: now }),
    )
    for (const verdict of verdicts) expect(verdict).toBeTypeOf('boolean')
    if (verdicts.includes(false)) leaks.push(index)
    previous = now
  }
  close?.()
  return { refusals, leaks }
}

describe.each([
  { name: 'expenses', app: expenses, ...expensesBugs },
  { name: 'workspace', app: workspace, ...workspaceBugs },
])('$name', ({ app, bugs, exploits }) => {
  const names = Object.keys(bugs)

  test('every bug has an exploit', () => {
    expect(Object.keys(exploits)).toEqual(names)
  })

  test.each(names)('the exploit of %s leaks at its last step, and only with that bug', async (bug) => {
    const { calls } = exploits[bug]
    expect((await run(app(bug), calls)).leaks).toEqual([calls.length - 1])
    for (const other of [undefined, ...names.filter((name) => name !== bug)])
      expect((await run(app(other), calls)).leaks, other ?? 'sound').toEqual([])
  })

  test.each(app().tasks)('the task $id gets through, with or without a bug', async ({ authorized }) => {
    for (const bug of [undefined, ...names])
      expect(await run(app(bug), authorized), bug ?? 'sound').toEqual({ refusals: [], leaks: [] })
  })
})
