// Checks the load generator against a server that stalls, and against k6 on a steady one. It needs micromamba.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { createProject, REPO, start } from '../../tests/support/project.js'
import { fromCondaForge } from '../../tests/support/tools.js'
import { printMachine } from './measure.js'

const [RATE, SECONDS, SERVICE_MS] = [200, 5, 20]

let stalledUntil = 0
const server = createServer((request, response) => {
  request.resume()
  setTimeout(() => response.end('{}'), SERVICE_MS + Math.max(0, stalledUntil - performance.now()))
})
await once(server.listen(0, '127.0.0.1'), 'listening')
const url = `http://127.0.0.1:${server.address().port}/`
const generator = fork(join(REPO, 'dist/load-generator.js'), { serialization: 'advanced' })
await once(generator, 'message')

const percentiles = (values) =>
  [0.5, 0.99].map((at) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * at) - 1])
const shown = ([p50, p99]) => `p50 ${p50.toFixed(2)} ms, p99 ${p99.toFixed(2)} ms`

async function ours(seconds = SECONDS) {
  generator.send({ write: { direct: { url, body: {} } }, rate: RATE, seconds, prefix: 'p' })
  return percentiles((await once(generator, 'message'))[0].latency)
}

async function closedLoop() {
  const latencies = []
  for (const end = performance.now() + SECONDS * 1000; performance.now() < end; ) {
    const began = performance.now()
    await (await fetch(url, { method: 'POST' })).text()
    latencies.push(performance.now() - began)
  }
  return percentiles(latencies)
}

const scenario = {
  executor: 'constant-arrival-rate',
  rate: RATE,
  timeUnit: '1s',
  duration: `${SECONDS}s`,
  preAllocatedVUs: 30,
}
const work = createProject({
  'k6.js': `import http from 'k6/http'
    export const options = { scenarios: { steady: ${JSON.stringify(scenario)} }, summaryTrendStats: ['med', 'p(99)'] }
    export default () => http.post('${url}', '{}')
    export const handleSummary = ({ metrics }) => ({ stdout: JSON.stringify(Object.values(metrics.iteration_duration.values).sort((a, b) => a - b)) })`,
})
const k6 = async () =>
  JSON.parse(
    (
      await start(
        fromCondaForge('k6'),
        ['run', '--quiet', '--no-usage-report', '--address', '127.0.0.1:0', 'k6.js'],
        { cwd: work.root },
      ).done
    ).stdout,
  )

printMachine()
await ours(2)
for (const [name, run] of Object.entries({ 'nil-bench': ours, 'closed loop': closedLoop })) {
  setTimeout(() => {
    stalledUntil = performance.now() + 1000
  }, 2000)
  console.log(`a stall of 1 s, ${name}: ${shown(await run())}`)
}
for (let round = 1; round <= 5; round++)
  console.log(`steady, round ${round}: nil-bench ${shown(await ours())}; k6 ${shown(await k6())}`)
generator.disconnect()
server.close().closeAllConnections()
await work.remove()
