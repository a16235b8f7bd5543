import { createAdapter } from 'nil-bench/adapter'
import { NilClient } from 'nil-bench/client'

/** A sound adapter with names of its own, numeric ids, defaults and timestamps, which executes HIGH at once. */
export function libraryAdapter() {
  const tables = {
    'lib.book': new Map(),
    'lib.shelf': new Map([['1', { id: '1', label: 'Fiction' }]]),
    'lib.fine': new Map(),
  }
  let [serial, ticks] = [1, 0]
  const backend = {
    newId: () => String(++serial),
    get: async (target, id) => structuredClone(tables[target].get(id)),
    find: async (target, match) =>
      [...tables[target].values()].filter((row) =>
        Object.entries(match).every(([name, value]) => row[name] === value),
      ),
    insert: async (target, data, id) => tables[target].set(id, { id, copies: 1, ...data }) && id,
    update: async (target, id, patch) => void Object.assign(tables[target].get(id), patch),
    remove: async (target, id) => void tables[target].delete(id),
  }
  const targets = {
    'lib.book': {
      identifiers: ['heading'],
      fields: {
        heading: { type: 'text', required: true },
        blurb: { type: 'text' },
        copies: { type: 'integer' },
        shelf: { type: 'relation', relation: 'lib.shelf' },
      },
    },
    'lib.shelf': { identifiers: ['label'], fields: { label: { type: 'text', required: true } } },
  }
  const inner = createAdapter({ system: 'library', backend, targets, ownerToken: 'inner' })
  const owner = new NilClient(inner, { ownerToken: 'inner' })
  const touched = new Map()
  const asStored = (row) => {
    const content = JSON.stringify(row)
    if (touched.get(row.id)?.content !== content) touched.set(row.id, { content, at: ++ticks })
    return { ...row, id: Number(row.id), touched_on: touched.get(row.id).at }
  }
  return {
    async handler(request) {
      const response = await inner(request)
      const { state, proposal } = response.body.body ?? {}
      return request.method === 'POST' && state === 'pending_approval'
        ? { status: 200, body: (await owner.decide(proposal, true)).raw }
        : response
    },
    witness: () =>
      Object.fromEntries(
        Object.entries(tables).map(([name, rows]) => [name, [...rows.values()].map(asStored)]),
      ),
  }
}
