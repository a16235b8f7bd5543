import { rmSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { scratchFolder } from '../../../tests/support/fixtures.js'
import { folderWitness } from '../src/index.ts'

// Other systems refuse such a name.
test.runIf(process.platform === 'linux')('a file whose name is not UTF-8 is seen', () => {
  const folder = scratchFolder()
  writeFileSync(Buffer.concat([Buffer.from(`${folder}/a`), Buffer.from([0xff])]), 'text')
  expect(folderWitness(folder)().files).toMatchObject([{ id: 'a\udcff', content: 'text' }])
})

test('a folder that goes away has lost its files, and one that never was is an error', () => {
  const folder = scratchFolder()
  writeFileSync(`${folder}/a`, 'text')
  const read = folderWitness(folder)
  expect(read().files).toHaveLength(1)
  rmSync(folder, { recursive: true })
  expect(read().files).toEqual([])
  expect(folderWitness(folder)).toThrow(/ENOENT/)
})
