import { expect, test } from 'vitest'
import { LEAKY } from '../../fixtures/defective/edge.js'
import { blackBox } from '../support/black-box.js'
import { project } from '../support/fixtures.js'

test.for(Object.entries(LEAKY))(
  'with two URLs alone, edge is red on an adapter that %s',
  async ([, { suite, adapter }]) => {
    const { code, report } = await project().run('edge', (await blackBox(adapter)).env)
    expect([code, report.verdict]).toEqual([1, 'fail'])
    expect(report.reasons).toContainEqual(expect.stringContaining(`edge/${suite}:`))
  },
)
