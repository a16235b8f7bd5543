import { test } from 'vitest'

/** `npm run test:long` sets this. It runs some files of the other two commands again, in full. */
export const IS_LONG = Boolean(process.env.LONG_RUN)

/** The seeds of a sweep, from 0: a few, or many in the long run. */
export const seeds = (few, many) => Array.from({ length: IS_LONG ? many : few }, (_, i) => i)

/** A test that only the long run has. */
export const longTest = IS_LONG ? test : () => {}
