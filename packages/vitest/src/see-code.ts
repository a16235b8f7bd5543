import { relative } from 'node:path'
import { packagePath } from '@nil-bench/base'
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
      return instrument(code, Object(tree), relative(root, file).replaceAll('\\', '/'))
    },
  }
}
