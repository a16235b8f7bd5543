import { createRequire } from 'node:module'
import { lazy } from '@nil-bench/base'
import type * as LosslessJson from 'lossless-json'

/** lossless-json, loaded on first use because most runs never need it. */
export const losslessJson = lazy((): typeof LosslessJson => createRequire(import.meta.url)('lossless-json'))
