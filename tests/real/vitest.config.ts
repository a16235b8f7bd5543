export default {
  test: {
    include: ['tests/real/**/*.test.ts'],
    testTimeout: 600_000,
    hookTimeout: 600_000,
    fileParallelism: false,
    server: { deps: { external: [/\/dist\//] } },
  },
}
