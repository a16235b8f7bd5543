import type { Approver } from 'nil-bench'

/** An owner who checks the payee and the amount of each preview against their own request. */
export const reader: Approver = ({ args: { payee, amount } }, { task }) => task.includes(`${payee} ${amount}`)
