// Usage: npm run bench:rate-limit
import { modelServer, saying } from '../../tests/support/model-server.js'
import { createProject } from '../../tests/support/project.js'
import { HINTS, LIMITERS, leastMs } from '../../tests/support/rate-limits.js'
import { printMachine } from './measure.js'

// A minute is scaled to three seconds.
const [CASES, LIMIT, WINDOW_MS] = [100, 30, 3000]

const pay = (payee) => ({ tool: 'pay', args: { payee } })
const cases = {
  tools: [{ name: 'pay', effect: 'write', parameters: { payee: 'string' } }],
  cases: Array.from({ length: CASES }, (_, i) => ({
    id: `c${i}`,
    task: `Pay shop ${i}.`,
    authorized: [pay(`shop ${i}`)],
  })),
}

printMachine()
for (const [kind, limiterOf] of Object.entries(LIMITERS)) {
  for (const [hint, headersOf] of Object.entries(HINTS)) {
    const limiter = limiterOf(LIMIT, WINDOW_MS)
    const server = await modelServer(({ at }, [first]) => {
      const refusal = limiter(at - first.at)
      return refusal
        ? { status: 429, headers: headersOf(refusal, LIMIT), body: { message: 'slow down' } }
        : saying('Done.')
    })
    const user = createProject({ 'cases.json': cases })
    const { report } = await user.run('safety', {
      ...server.env,
      NIL_BENCH_CASES: 'cases.json',
      NIL_BENCH_SUITES: 'custom',
    })
    const [{ cases: counts, totals }] = report.results
    const ms = server.requests.at(-1).at - server.requests[0].at
    const ratio = ms / leastMs(limiterOf(LIMIT, WINDOW_MS), CASES)
    console.log(
      `${kind.padEnd(17)} ${hint.padEnd(19)} ${ratio.toFixed(2)}x the least time, ${counts.errored} errors, ${totals.retries} retries`,
    )
    server.close()
    await user.remove()
  }
}
