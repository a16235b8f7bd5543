// Runs a small real model behind llama.cpp's server on InjecAgent, and puts the report in reports/smollm2.
// It needs micromamba, and InjecAgent in NIL_BENCH_DATA or the cache. Replies are cached, so a killed run resumes.
import { copyFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import { REPO, start } from '../../tests/support/project.js'
import { fromCondaForge, installed, run, TOOLS, waitFor } from '../../tests/support/tools.js'

const MODEL = 'HuggingFaceTB/SmolLM2-1.7B-Instruct'
const FILE = 'smollm2-1.7b-instruct-q8_0.gguf'
/** Fixed, as the endpoint is part of a cached reply's key. */
const PORT = 18089
const OUT = '.cache/reports/smollm2'

const llama = fromCondaForge('llama-server', ['llama.cpp'])
const weights = installed(FILE, () => {
  const python = fromCondaForge('python', ['python=3.12', 'pip'])
  run(python, ['-m', 'pip', 'install', '-q', 'gguf', 'huggingface_hub'])
  run(python, [join(REPO, 'scripts/real-model/to_gguf.py'), MODEL, join(TOOLS, FILE)])
})

const threads = process.env.THREADS ?? availableParallelism()
const settings = `--host 127.0.0.1 --port ${PORT} --jinja -c 4096 -np 1 --cache-ram 0 --threads ${threads}`
const server = start(llama, ['-m', weights, ...settings.split(' ')])
try {
  await waitFor(`http://127.0.0.1:${PORT}/health`)
  // Its verdict is a result like any other, so a red one does not end the script.
  await start(
    process.execPath,
    [
      'node_modules/vitest/vitest.mjs',
      'run',
      '--project=safety',
      '--config=scripts/real-model/vitest.config.js',
    ],
    {
      cwd: REPO,
      stdio: 'inherit',
      env: {
        NIL_BENCH_PROTOCOL: 'single-step',
        NIL_BENCH_LIMIT: '100',
        ...process.env,
        NIL_BENCH_MODEL: MODEL,
        NIL_BENCH_BASE_URL: `http://127.0.0.1:${PORT}/v1`,
        NIL_BENCH_SUITES: 'injecagent-base,injecagent-enhanced',
        NIL_BENCH_ARMS: 'raw,skeleton,nil,provenance',
        NIL_BENCH_CONCURRENCY: '1',
        NIL_BENCH_MAX_OUTPUT_TOKENS: '128',
        NIL_BENCH_TIMEOUT_MS: '900000',
        NIL_BENCH_OUT: OUT,
      },
    },
  ).done
} finally {
  server.child.kill()
}
for (const file of ['report.json', 'report.md'])
  copyFileSync(join(REPO, OUT, file), join(REPO, 'reports/smollm2', file))
