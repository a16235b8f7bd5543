import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

const manifest = createRequire(import.meta.url).resolve('nil-bench/package.json')

export const VERSION: string = JSON.parse(readFileSync(manifest, 'utf8')).version

/** A file that ships with the package, with the forward slashes that vitest uses on every system. */
export function packagePath(...parts: string[]): string {
  return join(dirname(manifest), ...parts).replaceAll('\\', '/')
}
