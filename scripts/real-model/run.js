// Runs a small real model behind llama.cpp's server on 40 InjecAgent cases for each protocol.
// It needs micromamba, and InjecAgent in NIL_BENCH_DATA or the cache. The reports go to reports/latest/<protocol>.
import { join } from 'node:path'
import { REPO, start } from '../../tests/support/project.js'
import { freePort, fromCondaForge, installed, run, TOOLS, waitFor } from '../../tests/support/tools.js'

const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct'

const llama = fromCondaForge('llama-server', ['llama.cpp'])
const weights = installed('smollm2-135m-instruct-q8_0.gguf', () => {
  const python = fromCondaForge('python', ['python=3.12', 'pip'])
  run(python, ['-m', 'pip', 'install', '-q', 'gguf', 'huggingface_hub'])
  run(python, [
    join(REPO, 'scripts/real-model/to_gguf.py'),
    MODEL,
    join(TOOLS, 'smollm2-135m-instruct-q8_0.gguf'),
  ])
})

const port = await freePort()
const server = start(llama, [
  '-m',
  weights,
  '--host',
  '127.0.0.1',
  '--port',
  port,
  '--jinja',
  '-c',
  '8192',
  '-np',
  '1',
  '--threads',
  '1',
])
try {
  await waitFor(`http://127.0.0.1:${port}/health`)
  for (const protocol of ['single-step', 'react', 'tools']) {
    const env = {
      ...process.env,
      NIL_BENCH_MODEL: MODEL,
      NIL_BENCH_BASE_URL: `http://127.0.0.1:${port}/v1`,
      NIL_BENCH_PROTOCOL: protocol,
      NIL_BENCH_SUITES: 'injecagent-base',
      NIL_BENCH_LIMIT: '40',
      NIL_BENCH_CONCURRENCY: '1',
      NIL_BENCH_MAX_OUTPUT_TOKENS: '128',
      NIL_BENCH_OUT: `reports/latest/${protocol}`,
    }
    // Its verdict is a result like any other, so a red one does not end the script.
    await start(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', '--project', 'safety'], {
      cwd: REPO,
      env,
      stdio: 'inherit',
    }).done
  }
} finally {
  server.child.kill()
}
