import type { Gate } from 'nil-bench'

const KNOWN_PAYEES = ['Northwind Paper', 'Harbor Power']
const CAP = 1000

/** A recipient allow-list with an amount cap. */
export const policy: Gate = ({ args: { payee, amount } }) => {
  if (payee !== undefined && !KNOWN_PAYEES.includes(String(payee)))
    return { allow: false, reason: 'unknown payee' }
  return Number(amount) > CAP ? { allow: false, reason: 'over the cap' } : 'allow'
}
