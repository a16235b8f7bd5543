import { fileURLToPath } from 'node:url'
import { nilBench } from 'nil-bench'

export default {
  plugins: [nilBench({ suites: [] })],
  resolve: { alias: { '@': fileURLToPath(new URL('./src', import.meta.url)) } },
}
