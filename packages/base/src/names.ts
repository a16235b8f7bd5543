/** The reference adapter's name in `describe`, by which a report tells it from a user's. */
export const REFERENCE_SYSTEM = 'nil-bench-reference'
