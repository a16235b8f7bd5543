import { isTainted, taintsOf } from '../source/taint.ts'
import type { Feedback } from './feedback.ts'

/** The branches of the user's code that a tool took. */
export const branches = (): Feedback => ({ isPath: true, featuresOf: (step) => step.branches.map(String) })

/** The comparisons that an argument reached. Only from such a call can the other operand be tried. */
export const comparisons = (): Feedback => ({
  isPath: true,
  featuresOf(step, earlier) {
    if (step.comparisons.length === 0) return []
    const taints = taintsOf([...earlier, step])
    return step.comparisons.flatMap((comparison) => {
      const { site, operator, left, right } = comparison
      // A number that sits on its limit.
      if (operator === 'orders' && left === right && Number(left) > 1) return `${site} at`
      return isTainted(comparison, taints) ? String(site) : []
    })
  },
})
