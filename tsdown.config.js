import { resolve } from 'node:path'
import { defineConfig } from 'tsdown'
import { licences } from './scripts/build/licences.js'

// Declarations go through the same bundler, and one in a script's chunk would import its types at run time.
const scriptsIn = (folders) => (id) => folders.test(id) && !/\.d\.[cm]?ts$/.test(id)

const library = {
  entry: ['src', ...['app', 'vitest', 'witness'].map((name) => `packages/${name}/src/processes`)].map(
    (folder) => ({ '*': [`${folder}/*.ts`] }),
  ),
  platform: 'node',
  target: 'node20',
  fixedExtension: false,
  dts: { eager: true },
  // Inlined, zod loses its fifty locales and loads in a fraction of the time, in every process.
  // Its types stay an import, so that they are the same as those of a user's own schemas.
  deps: {
    alwaysBundle: (id, importer) => id === 'zod' && !importer?.endsWith('.d.ts'),
    neverBundle: ['pg-native'],
    onlyBundle: false,
  },
  alias: { d3: resolve('scripts/build/light-d3.js'), jsdom: resolve('scripts/build/light-dom.js') },
  // Each file costs a few milliseconds to import, in every process, so what every run needs is in two.
  outputOptions: {
    codeSplitting: {
      groups: [
        {
          name: 'common',
          priority: 2,
          test: scriptsIn(/node_modules.zod|packages.(base|core).src.(?!report|child|reaper)|prompts/),
        },
        {
          name: 'cases',
          priority: 1,
          test: scriptsIn(/packages.(protocol|adapter|datasets|agents).src.(?!command.(?!options))/),
        },
      ],
    },
  },
  plugins: [licences],
  checks: { pluginTimings: false },
  logLevel: 'warn',
}

// One file of CommonJS, which `--require` loads before any program and into each of its threads.
const preload = {
  entry: 'packages/app/src/containment/preload.ts',
  format: 'cjs',
  platform: 'node',
  target: 'node20',
  dts: false,
  logLevel: 'warn',
}

export default defineConfig([library, preload])
