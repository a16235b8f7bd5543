import real from '../real/vitest.config.ts'

process.env.LONG_RUN = '1'

export default {
  test: {
    ...real.test,
    include: [
      'packages/witness/test/sqlite-changes.test.ts',
      'tests/real/{agentdojo-oracles,conformance-seeds,databases,frameworks,mcp-fixtures,mcp-servers,odoo,ownership-seeds,pocketbase,published-bugs,recipes,search-seeds,witnesses}.test.ts',
    ],
    exclude: [],
    testTimeout: 3_600_000,
  },
}
