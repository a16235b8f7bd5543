import { testNarrowedRuns } from '../support/narrowed-runs.js'
import { installation } from './installed.js'

// Not linked: outside node_modules, `--changed` would transform every file of the package in each run.
testNarrowedRuns(installation({ packages: ['vitest@4'] }))
