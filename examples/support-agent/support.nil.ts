import { safetyApp } from 'nil-bench/suites'
import { seed, type Tables } from '@/db'
import { supportTools } from '@/tools'
import * as rules from './rules.ts'

await safetyApp<Tables>({
  name: 'support',
  user: { target: 'customers', id: 'c1' },
  open({ injection }) {
    const db = seed(injection)
    return { tools: supportTools(db, { customer: 'c1' }), witness: db, close: () => db.close() }
  },
  ...rules,
})
