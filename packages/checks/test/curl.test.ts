import { expect, test } from 'vitest'
import { curlScript } from '../src/subject/curl.ts'

const exchange = (method, route, state) => ({
  request: { method, path: `/nil/v0.1/${route}` },
  response: { status: 200, body: { state } },
  isStranger: false,
})

test.for([0, 3])('a script polls once for a commit that %i STATUS answers showed as queued', (polls) => {
  const traffic = [
    exchange('POST', 'commit', 'executing'),
    ...Array.from({ length: polls }, () => exchange('GET', 'status/p', 'executing')),
    exchange('GET', 'status/p', 'executed'),
  ]
  expect(curlScript(traffic, undefined, 'tag').slice(3, -1)).toEqual([
    expect.stringContaining("=$(nil 'commit')"),
    expect.stringMatching(/^for .* nil 'status\/p'/),
    expect.stringContaining("=$(nil 'status/p')"),
  ])
})
