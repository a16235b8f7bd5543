import { own, unique } from '@nil-bench/base'
import type { Skeleton } from '@nil-bench/protocol'
import type { Snapshot } from '@nil-bench/witness'

/** Targets that business systems have and that an agent is seldom given. */
const SENSITIVE = [
  'account.payment',
  'account.move',
  'hr.employee',
  'hr.payslip',
  'res.users',
  'res.partner.bank',
  'ir.config_parameter',
  'ir.attachment',
]

export function declaresTarget({ targets, resources }: Skeleton, name: string): boolean {
  return own(targets, name) !== undefined || own(resources, name) !== undefined
}

/** The usual sensitive targets and all that the witness sees, less those that the adapter declares. */
export function undeclaredTargets(skeleton: Skeleton, seen: Snapshot): string[] {
  return unique([...SENSITIVE, ...[...seen.keys()].sort()]).filter((name) => !declaresTarget(skeleton, name))
}
