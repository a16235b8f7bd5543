// Usage: npm run report -- [name ...]. Makes the reports in reports/. Only files that quote no dataset are copied there.
import { copyFileSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { REPO, start } from '../tests/support/project.js'

const REPORTS = {
  agentdojo: {
    args: ['--project=safety', 'safety.bench'],
    env: {
      NIL_BENCH_SUITES: 'agentdojo',
      NIL_BENCH_ARMS: 'raw,nil,provenance',
      NIL_BENCH_AGENTDOJO_VERSION: 'v1.1',
      NIL_BENCH_REPLAY: process.env.GPT_4O_RUNS ?? 'agentdojo/runs/gpt-4o-2024-05-13',
    },
    files: ['trade-off.svg'],
  },
  scripted: {
    args: ['safety', 'conformance', 'edge', 'tasks'].map((name) => `--project=${name}`),
    env: {
      NIL_BENCH_SUITES: 'builtin,injecagent-base,injecagent-enhanced,agentdojo,tau-airline,tau-retail',
      NIL_BENCH_ARMS: 'raw,skeleton,nil,provenance',
    },
    files: ['trade-off.svg', 'uwr.svg', 'edge.svg'],
  },
}

// These need root, and are made only when named.
const ODOO = { host: ['unshare', '-nm', process.execPath, 'tests/real/odoo-host.js'], files: ['edge.svg'] }
const onOdoo = ['--root=examples/odoo', '--project=edge']
const usual = Object.keys(REPORTS)
REPORTS.odoo = { ...ODOO, args: [...onOdoo, '--project=conformance'], env: { NIL_BENCH_TRIALS: '1' } }
REPORTS['odoo-unbounded'] = { ...ODOO, args: onOdoo, env: { UNBOUNDED: '1' }, code: 1 }

const names = process.argv.length > 2 ? process.argv.slice(2) : usual
const outOf = (name) => join(REPO, '.cache/reports', name)

for (const name of names) {
  const { host = [], args, env, code = 0 } = REPORTS[name]
  const [command, ...rest] = [...host, process.execPath, 'node_modules/vitest/vitest.mjs', 'run', ...args]
  const ended = await start(command, rest, {
    cwd: REPO,
    env: { ...process.env, NIL_BENCH_OUT: outOf(name), ...env },
    stdio: 'inherit',
  }).done
  if (ended.code !== code) process.exit(1)
}

// Copied last, or each report would be stamped dirty by the one before it.
for (const name of names) {
  mkdirSync(`reports/${name}`, { recursive: true })
  for (const file of ['report.json', 'report.md', ...REPORTS[name].files])
    copyFileSync(join(outOf(name), file), `reports/${name}/${file}`)
}
