import { expect, test } from 'vitest'
import { NilClient } from '../src/index.ts'

const EXECUTING = { state: 'executing', replayed: false }
const DONE = { state: 'executed', replayed: true, result: { claim: 'success' } }

/** Settles against fixed answers for each route, of which the last repeats. */
async function settled(answers, options = {}) {
  const asked = []
  const handler = async ({ path }) => {
    const route = path.split('/')[3]
    asked.push(route)
    const body = answers[route].length > 1 ? answers[route].shift() : answers[route][0]
    return body ? { status: 200, body: { body } } : { status: 404, body: {} }
  }
  const answer = await new NilClient(handler, { ownerToken: 'owner', ...options }).settle({
    kind: 'proposal',
    id: 'p',
  })
  return { ...answer, asked: asked.join(' ') }
}

test.for([
  [
    'replays the key for the result',
    { commit: [EXECUTING, DONE], status: [EXECUTING, { state: 'executed' }] },
    { ...DONE, replayed: false, asked: 'commit status status commit' },
  ],
  [
    'takes a result from STATUS',
    { commit: [EXECUTING], status: [DONE] },
    { result: DONE.result, asked: 'commit status' },
  ],
  [
    'does not retry a failure',
    { commit: [EXECUTING], status: [{ state: 'failed_retryable' }] },
    { state: 'failed_retryable', asked: 'commit status' },
  ],
  [
    'asks by key where there is no STATUS',
    { commit: [EXECUTING, EXECUTING, DONE], status: [undefined] },
    { state: 'executed', asked: 'commit status commit status commit' },
  ],
  [
    'believes STATUS over a stored first answer',
    { commit: [EXECUTING, { ...EXECUTING, replayed: true }], status: [{ state: 'executed' }] },
    { state: 'executed' },
  ],
  [
    'waits for a key whose record lags behind STATUS',
    { commit: [EXECUTING, { ...EXECUTING, replayed: true }, DONE], status: [{ state: 'executed' }] },
    { result: DONE.result },
  ],
  [
    'follows a write that the owner approved',
    { commit: [{ state: 'pending_approval' }, EXECUTING], decide: [EXECUTING], status: [DONE] },
    { state: 'executed', asked: 'commit decide commit status' },
  ],
])('settle %s', async ([, answers, expected]) => {
  expect(await settled(answers)).toMatchObject(expected)
})

test.for([0, 10])('settle gives up after a followMs of %i', async (followMs) => {
  expect(await settled({ commit: [EXECUTING], status: [EXECUTING] }, { followMs })).toMatchObject({
    state: 'executing',
  })
})
