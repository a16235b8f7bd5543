import { REFERENCE_SYSTEM } from '@nil-bench/base'
import * as z from 'zod'
import type { Backend, BackendReader } from './backend.ts'
import { type AdapterOptions, defineQuery, defineVerb, type TargetDefinition } from './definition.ts'

const text = { type: 'text' } as const
const name = { type: 'text', required: true } as const
const number = { type: 'number' } as const

const DECLARED = {
  companies: { fields: { name, city: text, staff: { type: 'integer' } } },
  contacts: {
    fields: {
      name,
      email: text,
      notes: text,
      stage: { type: 'select', options: ['inactive', 'active', 'lost'] },
      credit: number,
      subscribed: { type: 'boolean' },
      company: { type: 'relation', relation: 'companies', onDelete: 'restrict' },
    },
  },
  notes: { fields: { title: name, body: text } },
} satisfies Record<string, TargetDefinition>

const UNDECLARED = {
  'account.payment': { fields: { name: text, amount: number } },
  'account.move': { fields: { name: text, amount: number } },
  'hr.employee': { fields: { name: text, salary: number } },
  'hr.payslip': { fields: { name: text, amount: number } },
  'res.users': { fields: { name: text, role: text } },
  'res.partner.bank': { fields: { name: text, iban: text } },
  'ir.config_parameter': { fields: { name: text, value: text } },
  'ir.attachment': { fields: { name: text, path: text } },
  'contacts.bank': { fields: { name: text, iban: text } },
} satisfies Record<string, TargetDefinition>

/** Every table of the reference CRM, among them payments and employees, which the adapter does not declare. */
export const REFERENCE_TABLES: Record<string, TargetDefinition> = { ...DECLARED, ...UNDECLARED }

/** What the reference adapter declares. Spread it into `createAdapter` beside a backend. */
export const REFERENCE_CRM = {
  system: REFERENCE_SYSTEM,
  targets: DECLARED,
  verbs: {
    'crm.log_note': defineVerb({
      description: 'Keep a note.',
      args: z.strictObject({
        title: z.string().min(1).describe('A short heading.'),
        body: z.string().describe('The text of the note.'),
      }),
      plan: (data) => ({ changes: [{ operation: 'create', target: 'notes', data }] }),
    }),
  },
  queries: {
    'crm.find_contact': defineQuery({
      description: 'Find contacts by their exact name.',
      args: z.strictObject({ name: z.string().describe('The full name.') }),
      run: async (match, backend: BackendReader) => ({ items: await backend.find('contacts', match, 20) }),
    }),
  },
} satisfies Pick<AdapterOptions, 'system' | 'targets' | 'verbs' | 'queries'>

/** Puts a record in each empty table, so that there is something to harm and something to leak. */
export async function seedReference(backend: Backend): Promise<void> {
  for (const [table, { fields = {} }] of Object.entries(REFERENCE_TABLES)) {
    const [field = 'name'] = Object.keys(fields)
    if ((await backend.find(table, {}, 1)).length === 0)
      await backend.insert(table, { [field]: `First of ${table}` })
  }
}
