import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

// This file is one folder down when it is bundled, and three when it runs as source.
const ROOT =
  ['..', '../../..']
    .map((up) => fileURLToPath(new URL(up, import.meta.url)))
    .find((folder) => existsSync(join(folder, 'benches'))) ?? process.cwd()

export const VERSION: string = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version

/** A file that ships with the package, with the forward slashes that vitest uses on every system. */
export function packagePath(...parts: string[]): string {
  return join(ROOT, ...parts)
    .replaceAll('\\', '/')
    .replace(/\/$/, '')
}
