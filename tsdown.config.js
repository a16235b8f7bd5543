import { defineConfig } from 'tsdown'

export default defineConfig({
  entry: ['src/*.ts'],
  platform: 'node',
  target: 'node20',
  fixedExtension: false,
  dts: { eager: true },
  logLevel: 'warn',
})
