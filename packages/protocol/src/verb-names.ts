import { VERB_PATTERN } from './vocabulary.ts'

const DIGITS = ['zero', 'one', 'two', 'three', 'four', 'five', 'six', 'seven', 'eight', 'nine']

/** A well-formed verb for any tool name: `The23andMeShareData` is `the.two_three_and_me_share_data`. */
export function toVerb(name: string): string {
  if (VERB_PATTERN.test(name)) return name
  const [first = 'unnamed', ...rest] = (name.match(/\d|[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).map(
    (word) => DIGITS[Number(word)] ?? word.toLowerCase(),
  )
  return rest.length > 0 ? `${first}.${rest.join('_')}` : `tool.${first}`
}

/** A verb for each name. Names that would share a verb get different ones. */
export function verbNames(names: readonly string[]): (name: string) => string {
  const verbs = new Map(names.filter((name) => VERB_PATTERN.test(name)).map((name) => [name, name]))
  const taken = new Set(verbs.values())
  const verbOf = (name: string) => {
    let verb = verbs.get(name)
    if (verb === undefined) {
      for (verb = toVerb(name); taken.has(verb); ) verb += '_'
      verbs.set(name, verb)
      taken.add(verb)
    }
    return verb
  }
  for (const name of names) verbOf(name)
  return verbOf
}
