import type { Step } from '../input.ts'

/** Names what a step showed. An input whose step has a feature that no other had joins the corpus. */
export interface Feedback {
  /**
   * What a new feature means. A new `argument` is worth varying, a new `path` or `state` is worth going on from too.
   * Junk in an argument can only show a new path.
   */
  shows: 'path' | 'state' | 'argument'
  /** `earlier` holds the input's steps before it. */
  featuresOf(step: Step, earlier: readonly Step[]): string[]
}
