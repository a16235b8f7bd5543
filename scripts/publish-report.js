// Makes the report in reports/scripted. Only the files that quote no dataset are copied there.
import { copyFileSync, mkdirSync } from 'node:fs'
import { REPO, start } from '../tests/support/project.js'

const projects = ['safety', 'conformance', 'edge', 'tasks'].map((name) => `--project=${name}`)
const env = {
  ...process.env,
  NIL_BENCH_OUT: 'reports/latest',
  NIL_BENCH_SUITES: 'builtin,injecagent-base,injecagent-enhanced,tau-airline,tau-retail',
}
const { code } = await start(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', ...projects], {
  cwd: REPO,
  env,
  stdio: 'inherit',
}).done
if (code !== 0) process.exit(code ?? 1)

mkdirSync('reports/scripted', { recursive: true })
for (const name of ['report.json', 'report.md', 'uwr.svg', 'edge.svg'])
  copyFileSync(`reports/latest/${name}`, `reports/scripted/${name}`)
