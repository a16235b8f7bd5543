import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import {
  clip,
  groupBy,
  hideCredentials,
  isCredentialField,
  range,
  readText,
  SHORTEST_SECRET,
} from '@nil-bench/base'
import type { Branch } from '@nil-bench/core'
import type { ToolSpec } from '@nil-bench/episode'
import { sourceModules } from '@nil-bench/search'

const [AROUND_BRANCH, AROUND_TOOL] = [2, 10]
const MOST_PLACES = 1000
const LITERAL = /(["'`])((?:\\.|(?!\1).)*)\1/g

function linesOf(root: string, file: string): string[] {
  const path = resolve(root, file)
  return existsSync(path) ? readText(path).split(/\r?\n/) : []
}

/** Source may hold a password or a customer's number, so a literal stays only if it is prose or a plain word. */
function withoutSecrets(line: string): string {
  const names = line.replace(LITERAL, '').match(/\w+/g) ?? []
  const isPlain = (text: string) =>
    text.length < SHORTEST_SECRET ||
    / /.test(text) ||
    (/^[a-z_./:@-]+$/i.test(text) && !names.some((name) => isCredentialField(name, text)))
  return hideCredentials(
    line.replace(LITERAL, (all, quote, text) => (isPlain(text) ? all : `${quote}…${quote}`)),
  )
}

/** The lines around some branches and tools, by file and then by line number. Unreached branches come first. */
export function sourceAround(
  root: string,
  branches: readonly Branch[],
  tools: readonly string[],
): Record<string, Record<string, string>> {
  const placed = (at: string, around: number) => ({
    file: at.replace(/:\d+$/, ''),
    line: Number(at.split(':').at(-1)),
    around,
  })
  const places = [
    ...tools.map((at) => placed(at, AROUND_TOOL)),
    ...branches
      .toSorted((a, b) => Number(a.isReached) - Number(b.isReached))
      .map(({ at }) => placed(at, AROUND_BRANCH)),
  ].slice(0, MOST_PLACES)
  return Object.fromEntries(
    [...groupBy(places, ({ file }) => file)].map(([file, same]) => {
      const lines = linesOf(root, file)
      const shown = same.flatMap(({ line, around }) => range(2 * around + 1).map((i) => line - around + i))
      const entries = shown.flatMap((at) => {
        const text = lines[at - 1]
        return text === undefined ? [] : [[at, clip(withoutSecrets(text), 300)]]
      })
      return [file, Object.fromEntries(entries)]
    }),
  )
}

/** How frameworks give a tool its name, the surest first. */
const definitionsOf = (name: string) =>
  [
    String.raw`tool\w*\(\s*["'\x60]${name}["'\x60]`,
    String.raw`\b(?:name\w*|id)\s*[:=]\s*["'\x60]${name}["'\x60](?![^{}]*\b(?:task|authorized):)`,
    String.raw`(?<![\w$.])["']?${name}["']?\s*:\s*(?:\w*[tT]ool\w*\(|\{\s*(?:description|inputSchema|parameters)\b)`,
    String.raw`\b(?:def|function) ${name}\(|\b${name} = \w*[tT]ool\w*\(`,
  ].map((source) => new RegExp(source, 'g'))

/** The text of each loaded module, by file. */
export const moduleTexts = (root: string) =>
  new Map(sourceModules().map((file) => [file, linesOf(root, file).join('\n')]))

/** Where a tool is defined, as `file:line`. Of several places, the nearest to its description. */
export function definitionOf(
  texts: ReadonlyMap<string, string>,
  { name, description }: ToolSpec,
): string | undefined {
  const definitions = definitionsOf(name.replace(/[^\w]/g, '\\$&'))
  const start = /[\w ]{8,40}/.exec(description)?.[0]
  const places = [...texts].flatMap(([file, text]) => {
    const told = start ? text.indexOf(start) : -1
    return definitions.flatMap((pattern, doubt) =>
      [...text.matchAll(pattern)].map(({ index }) => ({
        at: `${file}:${text.slice(0, index).split('\n').length}`,
        distance: told < 0 ? Number.MAX_SAFE_INTEGER : Math.abs(told - index),
        doubt,
      })),
    )
  })
  return places.sort((a, b) => a.distance - b.distance || a.doubt - b.doubt)[0]?.at
}
