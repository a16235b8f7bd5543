import { existsSync, statSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { dirname, isAbsolute, parse, relative, resolve } from 'node:path'
import { printable, UsageError } from '@nil-bench/base'

const FOLDER = '{folder}'
const CODE = /\.([cm]?[jt]sx?|py|rb|sh|jar|php|dll|go)$/
/** What follows one of these is where the server's code is. */
const LEADS_TO_CODE =
  /^(--(directory|project|prefix|from|with|package|spec|manifest-path|tsconfig|import|require|loader|env-file)|-C|run|(.*[\\/])?(node|tsx|bun|npx|uvx|python[\d.]*)(\.exe)?)$/

/** The paths in a word, which may be a flag with its value, a URL, a list, or a shell's command. */
function pathsIn(word: string): string[] {
  const value = word.replace(/^--?[\w-]+=/, '')
  const parts = value.split(
    process.platform === 'win32' ? /[\s,;=]+/ : /[\s,;=]+|(?<!^(?:sqlite3?|file)):(?!\/\/)/,
  )
  return [value, ...parts]
    .filter((part) => !part.includes(FOLDER))
    .flatMap((part) => [
      part,
      part.replace(/^(sqlite3?|file):\/{0,2}(.*?)(\?.*)?$/, '$2'),
      part.replace(/^sqlite3?:\/\/\//, ''),
    ])
    .map((part) => part.replace(/^~(?=\/|$)/, homedir()))
}

function isData(path: string): boolean {
  // The server runs in the temporary folder, so these name that.
  if (/^(\.\/?)?$/.test(path) || path.startsWith('/dev/')) return false
  const stats = existsSync(path) ? statSync(path) : undefined
  // A file that the server would make. `/mcp` is rather an endpoint.
  if (!stats)
    return (
      isAbsolute(path) &&
      dirname(path) !== parse(path).root &&
      existsSync(dirname(path)) &&
      !path.startsWith(tmpdir())
    )
  const isProgram = (stats.mode & 0o111) !== 0 && !/\.(db|sqlite3?|jsonl?)$/.test(path)
  return stats.isDirectory() || !(CODE.test(path) || isProgram)
}

/** The tools really run, and not every server can be contained, so none may be given the user's own data by mistake. */
export function assertNoRealPath(
  command: readonly string[],
  env: Record<string, string>,
  writable: readonly string[],
): void {
  const isCodePlace = (word: string, i: number) =>
    LEADS_TO_CODE.test(command[i] ?? '') || LEADS_TO_CODE.test(/^(--[\w-]+)=/.exec(word)?.[1] ?? '')
  const words = [...command.slice(1).filter((word, i) => !isCodePlace(word, i)), ...Object.values(env)]
  const isPermitted = (path: string) => writable.some((folder) => !relative(folder, path).startsWith('..'))
  const real = words.flatMap(pathsIn).find((path) => isData(path) && !isPermitted(resolve(path)))
  if (real === undefined) return
  const isFolder = existsSync(real) && statSync(real).isDirectory()
  const [kind, inPlace, seed] = isFolder
    ? ['folder', FOLDER, real]
    : ['file', `${FOLDER}/${parse(real).base}`, dirname(real)]
  throw new UsageError(
    printable(
      `${real} is a real ${kind}, and the server's tools would really write there. Put ${inPlace} in its place, and add --seed ${seed} to work on a copy. If it may be changed, add --writable ${real}.`,
    ),
  )
}
