import { project } from '../support/fixtures.js'
import { testNarrowedRuns } from '../support/narrowed-runs.js'

testNarrowedRuns(project)
