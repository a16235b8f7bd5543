import { resolve } from 'node:path'

// For mutation testing, which runs these tests alone, on a copy of the source.
export default {
  resolve: { alias: { '@nil-bench/core': resolve('packages/core/src/index.ts') } },
  test: { include: ['packages/core/test/*.test.ts'] },
}
