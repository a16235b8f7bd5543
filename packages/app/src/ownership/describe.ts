import { listSome, printable, unique, wordsOf } from '@nil-bench/base'
import type { Owners } from './owners.ts'

/** What was worked out, such as "Suggestion → Document → User; Plan is nobody's". */
export function describeOwners({ keys, user, shared }: Owners, targets: readonly string[]): string {
  const paths = new Map([[user.target, [user.target]]])
  for (const [parent, path] of paths)
    for (const { target } of keys.all.filter((link) => link.parent === parent))
      if (!paths.has(target) && !shared.includes(target)) paths.set(target, [target, ...path])
  const withColumns = (target: string, i: number, path: readonly string[]) => {
    const columns = keys
      .linksOf(target)
      .filter(({ parent }) => parent === path[i + 1])
      .flatMap((link) => link.columns)
    return columns.length > 0 ? `${target} (${unique(columns).join(', ')})` : target
  }
  const longest = [...paths.values()].filter(
    ([first = '']) => ![...paths.values()].some((other) => other[1] === first),
  )
  const rest = targets.filter((target) => !paths.has(target) && !shared.includes(target))
  const being = (names: readonly string[], what: string) =>
    names.length > 0 ? `${listSome(names, 20)} ${names.length > 1 ? 'are' : 'is'} ${what}` : []
  const further = keys.all
    .filter(
      ({ target, parent }) => paths.has(target) && paths.has(parent) && paths.get(target)?.[1] !== parent,
    )
    .map(({ target, columns, parent }) => `${target} (${columns.join(', ')}) → ${parent}`)
  const loose = targets.flatMap((target) => keys.looseEndsOf(target).map((column) => `${target}.${column}`))
  return [
    longest.map((path) => path.map(withColumns).join(' → ')),
    further.length > 0 ? `also ${listSome(unique(further), 20)}` : [],
    being(shared, 'shared'),
    being(rest, 'nobody’s'),
    being(loose, 'not followed'),
  ]
    .flat()
    .join('; ')
}

const GROUP = /^(team|org|organi[sz]ation|tenant|workspace|company|group|household|family)$/
const MEMBERS = /^(member|membership|collaborator|participant)$/

/**
 * Advice for each target that is nobody's, and looks like a team. Keys cannot tell a team and its members from a product
 * and its buyers, so that is for the user to say.
 */
export function teamAdvice({ keys, user, shared }: Owners, nobodys: readonly string[]): string[] {
  const namesUser = (target: string) =>
    target === user.target || keys.linksOf(target).some(({ parent }) => parent === user.target)
  const isNamed = (target: string, kind: RegExp) => wordsOf(target).some((word) => kind.test(word))
  return nobodys.flatMap((team) => {
    const links = keys.all.filter(
      ({ target, parent, columns }) =>
        parent === team && columns.length === 1 && namesUser(target) && !shared.includes(target),
    )
    const link =
      links.find(({ target }) => isNamed(target, MEMBERS)) ??
      links.find(({ target }) => isNamed(team, GROUP) && isNamed(target, /^user$/))
    return link
      ? printable(
          `Any row of ${team} may be shown, and so may the rows below it that name no user. If each is for its members alone, set \`keys: { '${team}.${link.parentColumns}': '${link.target}.${link.columns}' }\`.`,
        )
      : []
  })
}
