import {
  hasRandomId,
  hideCredentials,
  isCredentialField,
  isIdName,
  type Json,
  printable,
  withoutTimes,
  wordsOf,
} from '@nil-bench/base'
import { isFreeText, MARKER } from '@nil-bench/search/values'
import { type Draft, type Field, MOST_LISTED, type Operation } from './draft.ts'

const LONGEST_LISTED = 80
/** The search's own large amount. */
const UNBOUNDED = 1_000_000
/** These only decide what is pointed out. */
const WEIGHTY =
  /^(role|admin|permission|scope|tier|plan|status|verified|approved|owner|price|balance|credit|discount)$/

const KIND_TESTS = { create: '!before', update: 'Boolean(before && after)', delete: '!after' }

const HELPERS = `const changed = (before, after, field) => JSON.stringify(before[field]) !== JSON.stringify(after[field])
const changesOnly = (before, after, fields) =>
  Object.keys({ ...before, ...after }).every((field) => fields.includes(field) || !changed(before, after, field))
`

const literal = (value: unknown) => printable(JSON.stringify(value))
const isWord = (name: string) => /^[A-Za-z_$][\w$]*$/.test(name)
const comment = (text: string) => `// ${printable(text).replace(/\s+/g, ' ')}`
const nameOf = ({ path }: Field) => path.join('.')

function expressionOf({ path }: Field): string {
  return path.reduce((text, key, depth) => {
    const dot = depth > 0 ? '?.' : ''
    return isWord(key) ? `${text}${dot || '.'}${key}` : `${text}${dot}[${literal(key)}]`
  }, 'after')
}

function isListable(name: string, value: Json): boolean {
  if (withoutTimes(value) !== value || (typeof value === 'object' && value !== null)) return false
  if (typeof value !== 'string') return true
  const isSecret = isCredentialField(name, value) || hideCredentials(value) !== value
  return value.length <= LONGEST_LISTED && !isSecret && !hasRandomId(value)
}

/** `mayLack` is for a field that only some new rows have. */
function conditionOn(field: Field, mayLack: boolean): string | undefined {
  const { values, range, path } = field
  const read = expressionOf(field)
  const name = path.at(-1) ?? ''
  // The search's own words, and the ids that it happened to make, say nothing of the tool.
  const isMadeUp = (value: Json) =>
    typeof value === 'string' && (value.includes(MARKER) || (field.isChosen && isFreeText(name, value)))
  if ((isIdName(name) && range) || values.some((value) => isMadeUp(value) || !isListable(name, value)))
    return undefined
  if (range && values.length > MOST_LISTED / 2) {
    const number = values.every((value) => typeof value === 'number') ? read : `Number(${read})`
    const within = `${number} >= ${range.least} && ${number} <= ${range.most}`
    return mayLack ? `(${read} === undefined || (${within}))` : within
  }
  if (values.length > MOST_LISTED) return undefined
  const listed = mayLack && !values.includes(null) ? [...values, null] : values
  if (listed.includes(null)) return `${literal(listed)}.includes(${read} ?? null)`
  return listed.length === 1 ? `${read} === ${literal(listed[0])}` : `${literal(listed)}.includes(${read})`
}

function warningsOn(field: Field): string[] {
  const { range, hadStranger, values } = field
  const isChosen = field.isChosen && values.length > 1
  const name = nameOf(field)
  return [
    isChosen && wordsOf(name).some((word) => WEIGHTY.test(word)) && `the agent can set ${name}`,
    hadStranger && `${name} took a stranger's address`,
    isChosen && range && range.least < 0 && `${name} can be negative`,
    isChosen && range && range.most >= UNBOUNDED && `${name} showed no upper limit`,
  ].filter((warning) => typeof warning === 'string')
}

function alternativeOf({ kind, tool, count, ids, fields }: Operation, stored: number): string {
  const tests = [KIND_TESTS[kind]]
  const free: string[] = []
  if (kind === 'update')
    tests.push(`changesOnly(before, after, ${literal([...fields.values()].map(nameOf))})`)
  for (const field of fields.values()) {
    const condition = conditionOn(field, kind === 'create' && field.count < count)
    if (!condition) free.push(nameOf(field))
    // A field that an update leaves alone may hold anything.
    else if (kind === 'update')
      tests.push(`(!changed(before, after, ${literal(nameOf(field))}) || (${condition}))`)
    else tests.push(condition)
  }
  const warnings = [...fields.values()].flatMap(warningsOn)
  if (stored > 1 && ids.size >= stored) warnings.unshift('it reached every stored row')
  return [
    comment(`${kind}, by ${tool}${free.length > 0 ? `; any value in ${free.join(', ')}` : ''}`),
    ...warnings.map((warning) => comment(`LOOK: ${warning}`)),
    `(${tests.join(' &&\n  ')})`,
  ].join('\n')
}

/** An `allow` block in which every rule says no until somebody has read it. */
export function draftText(draft: Draft, name: string, calls: number): string {
  const targets = [...draft.targets].map(
    ([target, operations]) => [target, [...operations.values()]] as const,
  )
  const rules = targets.flatMap(([target, operations]) => [
    `  ${isWord(target) ? target : `[${literal(target)}]`}: ({ before, after }) =>`,
    '    false && // Delete this line once you agree with the rest.',
    '    (',
    operations
      .map((operation) => alternativeOf(operation, draft.stored(target)?.size ?? 0))
      .join(' ||\n')
      .replace(/^/gm, '      '),
    '    ),',
  ])
  const hasUpdates = targets.some(([, operations]) => operations.some(({ kind }) => kind === 'update'))
  return [
    comment(`${name}: what its tools wrote in ${calls} calls. They may be able to do more than they should.`),
    ...(hasUpdates ? [HELPERS] : []),
    'const allow = {',
    ...rules,
    '}\n',
  ].join('\n')
}
