import { project } from '../support/fixtures.js'
import { testUsedConfig } from '../support/used-config.js'

testUsedConfig(project)
