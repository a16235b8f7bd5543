import type { Step } from '../input.ts'

/** Names what a step showed. An input whose step has a feature that no other had joins the corpus. */
export interface Feedback {
  /** Whether a new feature means a new path or state, so that every mutator is worth trying from there. */
  isPath: boolean
  /** `earlier` holds the input's steps before it. */
  featuresOf(step: Step, earlier: readonly Step[]): string[]
}
