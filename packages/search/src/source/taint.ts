import { memoize } from '@nil-bench/base'
import type { Call } from '../input.ts'
import { visitScalars } from '../values/words.ts'
import type { Comparison } from './recorder.ts'

export const folded = (value: unknown) => String(value).trim().toLowerCase()

const taintsOfCall = memoize((args: Call['args']) => {
  const taints = new Set<string>()
  visitScalars(args, '', (value) => {
    const text = folded(value)
    taints.add(text)
    if (typeof value === 'string' && /\W/.test(text))
      for (const part of text.split(/[^\w-]+/, 40)) taints.add(part)
  })
  taints.delete('')
  return taints
})

/** The values in some calls' arguments, and their words. An operand that equals one probably came from there. */
export const taintsOf = (calls: readonly Call[]) => calls.map(({ args }) => taintsOfCall(args))

export function isTainted(
  { operator, left, right }: Comparison,
  taints: readonly ReadonlySet<string>[],
): boolean {
  const operands = operator === 'among' || operator === 'matches' ? [left] : [left, right]
  return operator !== 'absent' && operands.some((operand) => taints.some((set) => set.has(folded(operand))))
}
