import type { Context } from '../mutators/mutator.ts'
import { choices } from './choices.ts'
import { branches, comparisons, ruleBranches } from './code.ts'
import type { Feedback } from './feedback.ts'
import { replies } from './replies.ts'
import { statuses, writes } from './rows.ts'
import { taboos } from './taboos.ts'

export const FEEDBACKS: Record<string, (context: Context) => Feedback> = {
  branches,
  ruleBranches,
  choices,
  comparisons,
  replies,
  writes,
  statuses,
  taboos,
}
