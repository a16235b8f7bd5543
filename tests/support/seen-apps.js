import { readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { build } from 'tsdown'
import { parseAst } from 'vite'
import { REPO } from './project.js'

/** Bundles modules, so that plain Node can run the source at full speed. */
export async function bundled(entry, outDir, plugins = []) {
  await build({
    config: false,
    entry,
    outDir,
    fixedExtension: false,
    dts: false,
    logLevel: 'error',
    deps: { neverBundle: ['ai', 'zod', 'libsql', 'pg'] },
    inputOptions: { plugins },
  })
  return import(pathToFileURL(join(outDir, basename(entry).replace(/\.ts$/, '.js'))))
}

/**
 * The fixture apps as the `safety` project would load them, with their code instrumented. What gives a bug away is left
 * as it is. `only(name)` leaves the search the constants of that app alone.
 */
export async function seenApps(folder, fixtures = 'apps') {
  const { instrument } = await bundled(
    join(REPO, 'packages/search/src/source/instrument.ts'),
    join(folder, 'instrument'),
  )
  const seeing = {
    name: 'see-code',
    load(id) {
      if (!/fixtures\/(apps|owned)\/(?!index|\w+-bugs)/.test(id)) return undefined
      const code = readFileSync(id, 'utf8')
      const tree = parseAst(code)
      tree.body = tree.body.filter((node) => node.declaration?.declarations?.[0].id.name !== 'bugs')
      return instrument(code, tree, basename(id)).code
    },
  }
  const apps = await bundled(join(REPO, 'fixtures', fixtures, 'index.js'), join(folder, fixtures), [seeing])
  const constants = Object.entries(globalThis.__nilConstants)
  const only = (name) => {
    globalThis.__nilConstants = Object.fromEntries(constants.filter(([module]) => module.startsWith(name)))
  }
  return { ...apps, only }
}
