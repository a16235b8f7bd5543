import type { AdapterFactory } from 'nil-bench'
import { createAdapter, memoryLedger, odooBackend, type TargetDefinition } from 'nil-bench/adapter'
import { odooWitness } from 'nil-bench/witness'

export const odoo = {
  url: process.env.ODOO_URL ?? 'http://127.0.0.1:8069',
  db: process.env.ODOO_DB ?? 'crm',
  login: 'admin',
  apiKey: process.env.ODOO_API_KEY ?? 'admin',
}

const name = { type: 'text', required: true } as const
const text = { type: 'text' } as const

export const targets = {
  'res.partner': {
    fields: { name, ref: text, city: text, company_type: { type: 'select', options: ['person', 'company'] } },
  },
  'crm.lead': {
    fields: {
      name,
      referred: text,
      expected_revenue: { type: 'number' },
      priority: { type: 'select', options: ['0', '1', '2', '3'] },
      partner_id: { type: 'relation', relation: 'res.partner', onDelete: 'restrict' },
    },
  },
} satisfies Record<string, TargetDefinition>

const factory: AdapterFactory = ({ faulty, clock, events }) => {
  const options = { system: 'odoo', targets, token: 'agent', ownerToken: 'owner', ledger: memoryLedger() }
  const backend = faulty(odooBackend(odoo, targets))
  const start = () => createAdapter({ ...options, backend, now: clock(), onEvent: events() })
  // The witness is told no models: it watches those that the adapter declares, and the usual sensitive ones.
  return { handler: start(), restart: start, token: 'agent', ownerToken: 'owner', witness: odooWitness(odoo) }
}

export default factory
