import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { listen, sha256 } from '@nil-bench/base'
import { expect, test } from 'vitest'
import { closing, scratchFolder } from '../../../tests/support/fixtures.js'
import { DatasetReader, datasetFolder, pull } from '../src/index.ts'

const content = '{"a":1}'
const pin = {
  name: 'demo',
  repo: 'o/r',
  commit: 'abc',
  files: [{ path: 'data/a.json', bytes: content.length, sha256: sha256(content) }],
}
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())

test('downloads by commit, with progress, and only what is missing', async () => {
  const [asked, progress, cache] = [[], [], scratchFolder()]
  const { url } = closing(
    await listen((request, response) => asked.push(request.url) && response.end(content)),
  )
  for (const _ of [1, 2]) await pull(pin, { cache, mirror: url, onProgress: (line) => progress.push(line) })
  expect(asked).toEqual(['/o/r/abc/data/a.json'])
  expect(progress).toEqual(['[1/1] demo/data/a.json (1 KiB)', '[1/1] demo/data/a.json is up to date'])
  expect(new DatasetReader({ cache }, pin).text('data/a.json')).toBe(content)
})

test.for([
  ['other content', (response) => response.end('{"a":2}'), /demo\/data\/a\.json.*checksum/],
  ['an error status', (response) => response.writeHead(404).end(), /HTTP 404/],
  ['a stall in mid-file', (response) => response.write('{'), /no whole answer within 0.2 s/],
  [
    'a cut connection',
    (response) => response.writeHead(200, { 'content-length': 7 }).write('{', () => response.destroy()),
    /Could not get/,
  ],
  ['an endless file', (response) => response.write('x'.repeat(1000)), /far larger/],
])('%s leaves nothing in the cache', async ([, answer, message]) => {
  const cache = scratchFolder()
  const { url } = closing(await listen((_request, response) => answer(response)))
  await expect(
    pull(pin, { cache, mirror: url, timeoutMs: message.source.includes('within') ? 200 : 20_000 }),
  ).rejects.toThrow(message)
  expect(filesIn(cache)).toEqual([])
})

test('a file that is absent gives the command, and one that differs is refused by name', () => {
  const location = { cache: scratchFolder() }
  const read = () => new DatasetReader(location, pin).text('data/a.json')
  expect(read).toThrow('npx nil-bench pull demo')
  mkdirSync(join(datasetFolder(location, pin), 'data'), { recursive: true })
  writeFileSync(join(datasetFolder(location, pin), 'data/a.json'), '{}')
  expect(read).toThrow('demo/data/a.json is not the pinned file')
})
