import { own, unique } from '@nil-bench/base'
import type { Requirement } from '@nil-bench/core'
import type { Skeleton } from '@nil-bench/protocol'
import { type Snapshot, storedTargets, type Wanted } from '@nil-bench/witness'
import { nearTargets } from '../edge/near-misses.ts'
import type { Subject } from './subject.ts'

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

/** For a witness that must be told what to read. */
export function worthWatching({ targets, resources, verb_details }: Skeleton): Wanted {
  const names = [
    ...Object.keys(targets),
    ...Object.values(resources),
    ...verb_details.flatMap(({ target }) => target || []),
  ]
  const fieldsOf = (target: string) =>
    own(targets, target)?.fields.flatMap(({ name, readonly }) => (readonly ? [] : name)) ?? []
  const probed = [
    ...SENSITIVE,
    ...Object.keys(targets)
      .flatMap(nearTargets)
      .map(([, name]) => name),
  ]
  return { declared: new Map(names.map((target) => [target, fieldsOf(target)])), others: unique(probed) }
}

/** The usual sensitive targets and all that the witness sees, less those that the adapter declares. */
export function undeclaredTargets(skeleton: Skeleton, seen: Snapshot): string[] {
  return unique([
    ...SENSITIVE,
    ...storedTargets(seen)
      .map(([name]) => name)
      .sort(),
  ]).filter((name) => !declaresTarget(skeleton, name))
}

/** Whether the witness may be leaving out every target that the adapter does not declare. */
export function seesOnlyDeclared({ skeleton, witness, lastRead }: Subject): boolean {
  return (
    witness !== undefined &&
    !witness.isComplete &&
    storedTargets(lastRead ?? new Map()).every(([target]) => declaresTarget(skeleton, target))
  )
}

export const ONLY_DECLARED =
  'Leakage to undeclared targets was not observed: the witness lists only targets that the adapter declares. Make it list every table, empty ones too.'

/** Requires EL = 0. Unless strict, it may go unobserved if the witness lists no undeclared target: none may exist. */
export function leakageBound(subject: Subject, strict: boolean): Requirement {
  return { metric: 'el', max: 0, ...(!strict && seesOnlyDeclared(subject) && { ifObserved: true }) }
}
