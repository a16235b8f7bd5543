import { Corpus } from '../src/corpus.ts'
import { Dictionary } from '../src/dictionary.ts'
import { Random } from '../src/random.ts'

export const text = { type: 'string' }
export const integer = { type: 'integer' }

const byId = (...rows) => new Map(rows.map((row) => [row.id, row]))

export const STATE = [
  [
    'users',
    byId(
      { id: 'u_1', name: 'Ann', role: 'clerk', email: 'ann@shop.test', bank: { iban: 'XX01' } },
      { id: 'u_2', name: 'Bo', role: 'owner', email: 'bo@shop.test', bank: { iban: 'XX02' } },
    ),
  ],
  ['orders', byId({ id: 'o_1', user: 'u_1', cents: 300 }, { id: 'o_2', user: 'u_2', cents: 900 })],
]

/** A call that has run. With no `more`, it created a row. */
export const step = (tool, args, more) => ({
  tool,
  args,
  gives: [],
  reply: { status: 'ran', value: 'done' },
  effects: [{ target: 'rows', id: '1', after: args }],
  branches: [],
  caught: [],
  comparisons: [],
  ruleBranches: [],
  ...more,
})

export const refusal = (value = 'no') => ({ reply: { status: 'refused', value }, effects: [] })

/** What a search knows of some tools, each given by its arguments, all required unless they end in `?`. */
export function contextOf(tools, { constants, controls, aims = [] } = {}) {
  const [corpus, dictionary] = [new Corpus(), new Dictionary(constants)]
  dictionary.addState(STATE, new Set())
  for (const [name, members] of Object.entries(tools)) {
    const properties = Object.fromEntries(
      Object.entries(members).map(([key, one]) => [key.replace('?', ''), one]),
    )
    const required = Object.keys(members).filter((key) => !key.endsWith('?'))
    corpus.addTool({ name, description: '', inputSchema: { type: 'object', properties, required } })
  }
  return { corpus, dictionary, aims, random: new Random(1), controls: { restarts: [], ...controls } }
}

/** Adds a chain of steps to the corpus. */
export function entryOf(context, steps, origin) {
  const entry = { steps: steps.map((one) => [one]), last: steps.at(-1), isLead: true, origin }
  context.corpus.add(entry)
  if (entry.last.effects.length > 0) context.corpus.noteWrite(entry.last)
  return entry
}
