import { project } from '../support/fixtures.js'
import { testVitestInternals } from '../support/vitest-internals.js'

testVitestInternals(project)
