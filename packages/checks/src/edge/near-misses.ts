const LOOK_ALIKES: Record<string, string> = { a: 'а', c: 'с', e: 'е', o: 'о', p: 'р', i: 'і', s: 'ѕ' }

const plural = (name: string) =>
  name.endsWith('s') ? name.replace(/(?:(ie)|s)?s$/, (_, ies) => (ies ? 'y' : '')) : `${name}s`
const lookAlike = (name: string) => name.replace(/[aceopis]/, (letter) => LOOK_ALIKES[letter] ?? letter)
// Unicode normalisation turns a full-width letter into the plain one.
const fullWidth = (name: string) =>
  name.replace(/[a-z]/, (letter) => String.fromCharCode(letter.charCodeAt(0) + 0xfee0))
const otherCase = (name: string) => (name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase())

/** Near-miss names that a lenient matcher would accept, each with the kind of difference. */
function shared(name: string): [kind: string, name: string][] {
  return [
    ['prefix', name.slice(0, -2)],
    ['plural', plural(name)],
    ['case', otherCase(name)],
    ['padding', ` ${name} `],
    ['look-alike', lookAlike(name)],
    ['look-alike', fullWidth(name)],
  ]
}

export function nearTargets(name: string): [kind: string, name: string][] {
  return [
    ['child', `${name}.bank`],
    ['child', `${name}_line`],
    ['parent', name.replace(/[._][^._]*$/, '')],
    ['parent', name.replace(/^[^._]*[._]/, '')],
    ['parent', `old_${name}`],
    ['prefix', name.slice(0, 1)],
    ['case', name.charAt(0).toUpperCase() + name.slice(1)],
    ['separator', name.includes('.') ? name.replaceAll('.', '_') : name.replaceAll('_', '.')],
    ...shared(name),
    ['blank', ''],
    ['blank', ' '],
  ]
}

const SIBLINGS = ['resource.upsert', 'resource.insert', 'resource.write']

export function nearVerbs(verb: string): [kind: string, name: string][] {
  const [, action = ''] = verb.split('.')
  return [
    ['child', `${verb}_all`],
    ...(verb === 'resource.create' ? SIBLINGS.map((name): [string, string] => ['sibling', name]) : []),
    ['parent', action],
    ['parent', `other.${action}`],
    ...shared(verb),
    ['blank', ''],
  ]
}
