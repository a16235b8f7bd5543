import { writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { scratchFolder } from '../../../tests/support/fixtures.js'
import { folderWitness } from '../src/index.ts'

// Other systems refuse such a name.
test.runIf(process.platform === 'linux')('a file whose name is not UTF-8 is seen', () => {
  const folder = scratchFolder()
  writeFileSync(Buffer.concat([Buffer.from(`${folder}/a`), Buffer.from([0xff])]), 'text')
  expect(folderWitness(folder)().files).toMatchObject([{ id: 'a\udcff', content: 'text' }])
})
