import { dirname } from 'node:path'
import { listen } from '@nil-bench/base'
import { createWitness, effectsBetween, FaultSwitch, startFaultProxy } from '@nil-bench/witness'
import { closing } from '../support/fixtures.js'
import { start } from '../support/project.js'
import { freePort, fromCondaForge, waitFor } from '../support/tools.js'

/**
 * Starts the Python adapter by itself, and returns a function that runs a finding's curl commands in a
 * shell. Each comment in them that names a fault is acted out.
 */
export async function curlBench(user, env, readBackend) {
  const faults = new FaultSwitch()
  const proxy = closing(await startFaultProxy(env.PB_URL, faults))
  const [port, witness] = [await freePort(), createWitness(readBackend)]
  const running = {
    eventsFail: false,
    close: () => running.adapter.child.kill('SIGKILL') && running.adapter.done,
  }
  const events = closing(
    await listen((_request, response) => (running.eventsFail ? response.destroy() : response.end())),
  )
  const launch = async () => {
    const own = { BACKEND_URL: proxy.url, EVENTS_URL: events.url, AGENT_TOKEN: 'agent-token', PORT: port }
    running.adapter = start(env.PYTHON, ['serve_adapter.py'], {
      cwd: user.root,
      env: { ...process.env, ...env, ...own },
    })
    await waitFor(`http://127.0.0.1:${port}/nil/v0.1/describe`)
  }
  await launch()
  closing(running)
  const acts = [
    [/is slow/, () => faults.arm({ kind: 'slow', ms: 200 })],
    [/writes, then/, () => faults.arm({ kind: 'write-then-error' })],
    [/works again/, () => faults.disarm()],
    [/drops the field (\w+)/, (field) => faults.arm({ kind: 'drop', field })],
    [/listener fails/, () => Object.assign(running, { eventsFail: true })],
    [/kill -9/, () => running.close().then(launch)],
  ]
  const stage = closing(
    await listen(async (request, response) => {
      const remark = decodeURIComponent(request.url)
      for (const [pattern, act] of acts) if (pattern.test(remark)) await act(pattern.exec(remark)[1])
      response.end()
    }),
  )
  const shellEnv = {
    PATH: `${dirname(fromCondaForge('jq'))}:${process.env.PATH}`,
    NIL_BENCH_ADAPTER_URL: `http://127.0.0.1:${port}`,
    NIL_BENCH_ADAPTER_TOKEN: 'agent-token',
  }
  return async (curl) => {
    const before = await witness.read()
    const script = curl.map((line) =>
      line.startsWith('# ') ? `curl -s "${stage.url}/${encodeURIComponent(line)}"` : line,
    )
    const { stdout } = await start('sh', ['-c', script.join('\n')], { env: shellEnv }).done
    faults.disarm()
    running.eventsFail = false
    const changes = effectsBetween(before, await witness.read()).map(
      ({ target, before, after }) => `${before ? 'changed' : 'created'} ${target} ${JSON.stringify(after)}\n`,
    )
    return `${stdout.trimEnd()}\n\n${changes.join('')}`
  }
}
