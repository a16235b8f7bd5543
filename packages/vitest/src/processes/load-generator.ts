import type { Load } from '@nil-bench/checks/perf'
import { generate } from '@nil-bench/checks/perf/generate'

// A process of its own, so that neither vitest nor the server can hold a request back.

process.on('message', async (load: Load) => process.send?.(await generate(load)))
process.on('disconnect', () => process.exit())
process.send?.('ready')
