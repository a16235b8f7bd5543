import { defineConfig } from 'tsdown'

export default defineConfig({
  entry: [{ '*': 'src/*.ts', keeper: 'packages/vitest/src/subject/keeper.ts' }],
  platform: 'node',
  target: 'node20',
  fixedExtension: false,
  dts: { eager: true },
  // Inlined, zod loses its fifty locales and loads in a fraction of the time, in every process.
  deps: { alwaysBundle: ['zod'], onlyBundle: false },
  logLevel: 'warn',
})
