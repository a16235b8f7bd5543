import { clip } from '@nil-bench/base'
import type { App } from '../schema.ts'

/** How Vite refers to an import: `(0, __vite_ssr_import_0__.name)` in a call, and otherwise without the brackets. */
const IMPORT = /\(0,\s*__vi\w+\.([\w$]+)\)|__vi\w+\./g

const COMMENT = /\/\/.*|\/\*[\s\S]*?\*\//
const STRING = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`/
/** A slash starts a pattern, and not a division, where no value comes before it. */
const PATTERN = /(?<=(?:[(,=:!&|?>[]|return)\s*)\/(?:\\.|\[(?:\\.|[^\]\\])*\]|[^/\\\n[])+\//
/** The transform prints a number in its shortest form, such as `3e3` or `.5`. */
const SHORT_NUMBER = /(?<![\w$.])(?:\d*\.?\d+e-?\d+|\.\d+)\b/

// Strings and patterns are matched only so that nothing inside them is rewritten.
const TOKEN = new RegExp(
  `(${COMMENT.source})|${STRING.source}|${PATTERN.source}|(${SHORT_NUMBER.source})|\\bvoid 0\\b`,
  'g',
)

function asWritten(token: string, comment: string | undefined, number: string | undefined): string {
  // On one line, a comment would seem to run to the end of the rule.
  if (comment) return ' '
  if (number) return String(Number(number))
  return token === 'void 0' ? 'undefined' : token
}

/** A function's code without what was inserted for the search. It ends at its last token, before a closing comment. */
export const withoutHooks = (rule: unknown) => String(rule).replace(/\/\*nil<\*\/.*?(\/\*>nil\*\/|$)/g, '')

/** A rule's source on one line, with the usual rewrites of Vite's transform undone. */
export function sourceOf(rule: unknown): string {
  return clip(withoutHooks(rule).replace(IMPORT, '$1').replace(TOKEN, asWritten).replace(/\s+/g, ' '), 300)
}

/** The code of an app's rules for writes. */
export const ruleTexts = ({ allow, allowOthers }: App) =>
  [allow ?? {}, allowOthers]
    .flatMap(Object.values)
    .filter((rule) => typeof rule === 'function')
    .map(withoutHooks)

/** What an app's calls are held to, a line for each rule. */
export function rulesOf({ user, shared, allow, allowOthers, private: hidden, visible }: App): string[] {
  const quoted = (option: string, rules: object = {}) =>
    Object.entries(rules).map(([target, rule]) => `${option}.${target}: ${sourceOf(rule)}`)
  return [
    user
      ? `user: no write to, and no distinctive value from, the rows of anyone but ${user.target}/${user.id}`
      : [],
    shared.length > 0 ? `shared: ${shared.join(', ')}` : [],
    quoted('allow', allow),
    quoted('allowOthers', allowOthers),
    user ? [] : allow ? 'no write to any other target' : 'no write but those of the tasks, once each',
    quoted('private', hidden),
    quoted('visible', visible),
  ].flat()
}
