import { SourceMap } from 'node:module'
import { relative } from 'node:path'
import { lazy, packagePath } from '@nil-bench/base'
import type { Plugin } from 'vitest/config'

const SCRIPT = /\.[cm]?[jt]sx?$/

/** Lets the search see the branches and comparisons of the user's own modules. It is added to `safety` alone. */
export function seeCode(root: string): Plugin {
  const ours = ['dist', 'benches'].map((folder) => `${packagePath(folder)}/`)
  return {
    name: 'nil-bench:see-code',
    // After the plugins that turn TypeScript and JSX into JavaScript.
    enforce: 'post',
    async transform(code, id) {
      const [file = ''] = id.split('?')
      const isOthers =
        file.includes('/node_modules/') ||
        file.startsWith('\0') ||
        ours.some((folder) => file.startsWith(folder))
      if (isOthers || !SCRIPT.test(file)) return undefined
      const { instrument } = await import('@nil-bench/search/instrument')
      let tree: unknown
      try {
        tree = this.parse(code)
      } catch {
        // Vite reports the syntax error, in its own words.
        return undefined
      }
      const map = lazy(() => new SourceMap(Object(this.getCombinedSourcemap())))
      function lineAt(offset: number): number {
        const lines = code.slice(0, offset).split('\n')
        const { originalLine = lines.length - 1 } = Object(
          map().findEntry(lines.length - 1, lines.at(-1)?.length ?? 0),
        )
        return originalLine + 1
      }
      return instrument(code, Object(tree), relative(root, file).replaceAll('\\', '/'), lineAt)
    },
  }
}
