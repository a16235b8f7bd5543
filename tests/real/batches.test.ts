import { testBatches } from '../support/batches.js'
import { project } from '../support/fixtures.js'

testBatches(project)
