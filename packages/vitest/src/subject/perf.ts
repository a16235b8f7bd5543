import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { isLoopback, lazy, packagePath, publicUrl, UsageError } from '@nil-bench/base'
import { type Load, type PerfSetup, perfSuite, type Samples } from '@nil-bench/checks/perf'
import type { Subject } from '@nil-bench/checks/subject'
import { NotApplicable, type Suite } from '@nil-bench/core'
import type { Settings } from '../settings/index.ts'
import { adapterSchema } from '../settings/subject.ts'

type Start = (settings: Settings) => Promise<Subject>

const REFERENCE_RATES = [200, 500, 1000, 2000, 4000]
const USER_RATES = [10, 25, 50, 100, 200]

function generator() {
  const started = lazy(async () => {
    const child = fork(packagePath('dist/load-generator.js'), {
      execArgv: [],
      serialization: 'advanced',
      stdio: 'ignore',
    })
    const died = once(child, 'exit').then(() => Promise.reject(new Error('the load generator ended')))
    const next = () => Promise.race([once(child, 'message'), died])
    await next()
    return { child, next }
  })
  return {
    async generate(load: Load): Promise<Samples> {
      const { child, next } = await started()
      child.send(load)
      return (await next())[0]
    },
    stop: async () => void (await started()).child.kill(),
  }
}

async function onReference(settings: Settings, start: Start) {
  const folder = mkdtempSync(join(tmpdir(), 'nil-bench-'))
  const sqlite = join(folder, 'crm.db')
  const env = { DATABASE: sqlite, TOKEN: '{token}', OWNER_TOKEN: '{ownerToken}' }
  const adapter = adapterSchema.parse({
    command: [process.execPath, packagePath('dist/perf-server.js')],
    env,
    targets: ['contacts'],
  })
  const subject = await start({
    ...settings,
    adapter: { ...adapter, module: undefined },
    witness: { sqlite },
  })
  const { token } = subject.credentials
  const { close } = subject
  subject.close = () => close().finally(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }))
  const setup: Partial<PerfSetup> = {
    rates: settings.perf.rates ?? REFERENCE_RATES,
    direct: {
      url: `${subject.address}/direct`,
      headers: { authorization: `Bearer ${token}` },
      body: { name: '{tag}' },
    },
    setOutage: (isDown) => subject.handler({ method: 'POST', path: '/outage', token, body: { isDown } }),
    isDisposable: true,
  }
  return { subject, setup }
}

async function onUsers(settings: Settings, start: Start) {
  const { adapter, perf } = settings
  const remote = [adapter?.url, adapter?.backend, perf.direct?.url].find((url) => url && !isLoopback(url))
  if (remote && !perf.allowRemote) {
    throw new UsageError(
      `${publicUrl(remote)} is not on loopback, and this axis puts it under load. If it is yours to load, set perf.allowRemote.`,
    )
  }
  const subject = await start(settings)
  const { faults } = subject.controls
  const setup: Partial<PerfSetup> = {
    setOutage: faults && ((isDown) => (isDown ? faults.arm({ kind: 'outage' }) : faults.disarm())),
  }
  return { subject, setup }
}

export async function perfSuiteFor(settings: Settings, start: Start): Promise<Suite> {
  const { subject, setup } = await (settings.adapter ? onUsers : onReference)(settings, start)
  if (!subject.address)
    throw new NotApplicable('load needs an adapter in a process of its own. Give a URL or a command.')
  const { generate, stop } = generator()
  const { rates = USER_RATES, ...perf } = settings.perf
  const suite = perfSuite(subject, {
    url: subject.address,
    seed: settings.seed,
    isDisposable: false,
    generate,
    rates,
    ...perf,
    ...setup,
  })
  return { ...suite, finish: async () => stop().then(() => suite.finish?.() ?? []) }
}
