import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { REPO, start } from '../support/project.js'
import { fromCondaForge } from '../support/tools.js'

test('the workflows pass actionlint', async () => {
  const files = [
    ...readdirSync(`${REPO}/.github/workflows`).map((name) => `.github/workflows/${name}`),
    'examples/starter/workflow.yml',
  ]
  expect(await start(fromCondaForge('actionlint'), files, { cwd: REPO }).done).toMatchObject({
    code: 0,
    output: '',
  })
})
