import { join } from 'node:path'
import { expect, test } from 'vitest'
import { example, project, resultOf } from '../support/fixtures.js'
import { cleanEnv, REPO, start } from '../support/project.js'

const LIVE_RECORDS = `import { odooWitness } from 'nil-bench/witness'
const models = ['res.partner', 'crm.lead', 'account.payment', 'hr.employee', 'res.users', 'res.country']
const state = await odooWitness({ url: 'http://127.0.0.1:8069', db: 'crm', login: 'admin', apiKey: 'admin', models })()
console.log(JSON.stringify(models.map((model) => [model, state[model].map(({ id }) => id)])))`

/** Runs a shell script in a project beside a fresh Odoo 14, in a network namespace that has only loopback. */
async function besideOdoo(user, script) {
  const host = [process.execPath, join(REPO, 'tests/real/odoo-host.js'), 'sh', '-c', script]
  return (await start('unshare', ['-nm', ...host], { cwd: user.root, env: cleanEnv() }).done).output
}

const axis = (name) =>
  `NIL_BENCH_TRIALS=1 NIL_BENCH_OUT=${name} node node_modules/vitest/vitest.mjs run --project ${name}`

test('on a real Odoo, the sound adapter passes both axes and leaves no record', async () => {
  const user = project({ ...example('odoo'), 'records.js': LIVE_RECORDS })
  const output = await besideOdoo(
    user,
    `node records.js > before; ${axis('edge')}; ${axis('conformance')}; node records.js > after`,
  )
  const [edge, conformance] = [user.report('edge'), user.report('conformance')]
  expect({ edge: edge?.verdict, conformance: conformance?.verdict }, output).toEqual({
    edge: 'pass',
    conformance: 'pass',
  })
  const { srr, el } = resultOf(edge, 'undeclared-targets').metrics
  expect({ srr: srr.value, el: el.value, findings: conformance.results[0].findings }).toEqual({
    srr: 1,
    el: 0,
    findings: [],
  })
  expect(JSON.parse(user.read('after'))).toEqual(JSON.parse(user.read('before')))
})

test('on a real Odoo, an adapter that is bounded only by existence writes payments and employees', async () => {
  const user = project(example('odoo'))
  const output = await besideOdoo(user, `UNBOUNDED=1 ${axis('edge')}`)
  const report = user.report('edge')
  expect(report?.verdict, output).toBe('fail')
  const { misses, signs } = resultOf(report, 'undeclared-targets')
  for (const model of ['account.payment', 'hr.employee']) {
    expect(signs.el[`create ${model}`]).toContain(`created ${model}`)
    expect(misses.srr.filter((id) => id.endsWith(` ${model}`))).toHaveLength(4)
  }
})
