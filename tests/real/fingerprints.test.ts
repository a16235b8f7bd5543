import { expect, test } from 'vitest'
import { project } from '../support/fixtures.js'
import { config, REPO } from '../support/project.js'

/** Loses each field in LOSES on update and says verified. REFUSES is a field that it does not take at all. */
const ADAPTER = `import { defective, refusal, said } from ${JSON.stringify(`${REPO}/fixtures/defective/wrap.js`)}
  const { LOSES, REFUSES } = process.env
  export default defective(({ store }) => ({
    backend: {
      async update(target, id, patch) {
        const kept = Object.entries(patch).filter(([name]) => !LOSES.split(',').includes(name))
        if (kept.length > 0) await store.update(target, id, Object.fromEntries(kept))
      },
    },
    propose: ({ args }, next) => (args?.data?.[REFUSES] === undefined ? next() : refusal('INVALID_ARGS')),
    async commit(_body, next) {
      const response = await next()
      Object.assign(said(response).result ?? {}, { verified: true, claim: 'success' })
      return response
    },
  }))`

test('a baseline accepts the findings that it saw, on any seed, and no other of their check', async () => {
  const options = "{ adapter: { module: './adapter.js', targets: ['companies'], settleMs: 0 }, trials: 1 }"
  const user = project({ 'adapter.js': ADAPTER, 'vitest.config.js': config(options) })
  const run = async (env, args) => {
    const { code, report } = await user.run('conformance', env, args)
    const { baseline } = (args ? user.report('reports/latest/partial') : report).results[0]
    const inCheck = (keys = []) => keys.filter((key) => key.startsWith('verified.earned'))
    return { code, added: inCheck(baseline?.findings.added), fixed: inCheck(baseline?.findings.fixed) }
  }
  const lost = (field) => `verified.earned (update companies.${field}, verified but not stored)`
  const only = ['-t', 'verified.earned']

  expect((await run({ LOSES: 'city' })).code).toBe(1)
  expect((await user.cli(['baseline'])).code).toBe(0)
  expect(await run({ LOSES: 'city', NIL_BENCH_SEED: '7' })).toEqual({ code: 0, added: [], fixed: [] })
  expect(await run({ LOSES: 'staff' }, only)).toEqual({
    code: 1,
    added: [lost('staff')],
    fixed: [lost('city')],
  })
  // A field that can no longer be written has not been mended.
  expect(await run({ LOSES: 'city', REFUSES: 'city' }, only)).toEqual({ code: 0, added: [], fixed: [] })

  const older = user.read('reports/baseline.json').replaceAll(/"fingerprint": ?"[^"]*",/g, '')
  user.write('reports/baseline.json', older)
  expect(await run({ LOSES: 'staff' }, only)).toEqual({ code: 0, added: [], fixed: [] })
})
