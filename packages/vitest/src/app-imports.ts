import { dirname } from 'node:path'
import { getOrCreate } from '@nil-bench/base'
import type { Plugin } from 'vitest/config'

/** Next.js supplies these itself. Anywhere else, the first throws or is missing. */
const MARKERS = ['server-only', 'client-only']
const EMPTY = '\0nil-bench:empty'

/** Lets a bench file import an app as the app's own bundler would, where the user's config does not. */
export function appImports(): Plugin[] {
  const matchers = new Map<string, ((id: string) => string[]) | null>()
  const markers: Plugin = {
    name: 'nil-bench:markers',
    enforce: 'pre',
    resolveId: (id) => (MARKERS.includes(id) ? EMPTY : undefined),
    load: (id) => (id === EMPTY ? 'export {}' : undefined),
  }
  const paths: Plugin = {
    name: 'nil-bench:tsconfig-paths',
    // Only for what nothing else resolves.
    enforce: 'post',
    async resolveId(id, importer) {
      if (!importer || /^[./\0]|:/.test(id) || importer.includes('/node_modules/')) return undefined
      const { createPathsMatcher, getTsconfig } = await import('get-tsconfig')
      const matcher = getOrCreate(matchers, dirname(importer), () => {
        const config = getTsconfig(dirname(importer)) ?? getTsconfig(dirname(importer), 'jsconfig.json')
        return config && createPathsMatcher(config)
      })
      for (const path of matcher?.(id) ?? []) {
        const found = await this.resolve(path, importer)
        if (found) return found
      }
      return undefined
    },
  }
  return [markers, paths]
}
