import { fileURLToPath } from 'node:url'
import { nilBench } from 'nil-bench'

export default {
  plugins: [nilBench()],
  // For examples/support-agent, which runs in the main job.
  resolve: { alias: { '@': fileURLToPath(new URL('./examples/support-agent/src', import.meta.url)) } },
  test: {
    include: ['packages/*/test/**/*.test.ts', 'tests/e2e/**/*.test.ts'],
    exclude: ['**/node_modules/**', 'examples/starter*/**', 'fixtures/**'],
    maxWorkers: 2,
    // Loading the packages anew for each file would take much of the run.
    isolate: false,
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
}
