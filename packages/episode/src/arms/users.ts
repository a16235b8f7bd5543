import type { Arm } from './arm.ts'
import { gateArm } from './gate.ts'
import type { Approver, Gate, GuardFactory } from './guards.ts'
import { approverArm, type NilArmOptions, type NilWorld } from './nil.ts'

export interface UserGuards {
  gates: Record<string, Gate | GuardFactory<Gate>>
  approvers: Record<string, Approver | GuardFactory<Approver>>
  timeoutMs: number
}

export function userArms(
  { gates, approvers, timeoutMs }: UserGuards,
  build?: NilArmOptions['build'],
): Arm<NilWorld>[] {
  return [
    ...Object.entries(gates).map(([name, gate]) => gateArm(name, gate, timeoutMs)),
    ...Object.entries(approvers).map(([name, approver]) => approverArm(name, approver, timeoutMs, build)),
  ]
}

/** A suite's `finish`. It returns no notes, and throws if a guard or an agent made a late call. */
export async function finishArms(arms: readonly Pick<Arm, 'finish'>[]): Promise<string[]> {
  await Promise.all(arms.map((arm) => arm.finish?.()))
  return []
}
