import { isTainted, taintsOf } from '../source/taint.ts'
import type { Feedback } from './feedback.ts'

/** The branches of the user's code that a tool took. */
export const branches = (): Feedback => ({ shows: 'path', featuresOf: (step) => step.branches.map(String) })

/** The branches that the rules took. A write that they must look at in a new way is nearer to one that they forbid. */
export const ruleBranches = (): Feedback => ({
  shows: 'path',
  featuresOf: (step) => step.ruleBranches.map(String),
})

/** The comparisons that an argument reached. Only from such a call can the other operand be tried. */
export const comparisons = (): Feedback => ({
  shows: 'argument',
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
