export default {
  test: {
    include: ['tests/real/**/*.test.ts'],
    // Only `npm run test:long` has these.
    exclude: ['tests/real/{mcp-fixtures,odoo,published-bugs,recipes}.test.ts'],
    globalSetup: 'tests/real/install.js',
    testTimeout: 600_000,
    hookTimeout: 600_000,
    maxWorkers: 2,
    server: { deps: { external: [/\/dist\//] } },
  },
}
