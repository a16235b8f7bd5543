import { sha256 } from '@nil-bench/base'
import MagicString from 'magic-string'
import { GLOBALS } from './recorder.ts'

/** A node of an ESTree syntax tree. */
export interface SyntaxNode {
  type: string
  start: number
  end: number
  [child: string]: unknown
}

const isNode = (value: unknown): value is SyntaxNode => typeof Object(value).type === 'string'

// All that is inserted lies between these, so that a rule can be quoted as it was written.
const [OPEN, CLOSE] = ['/*nil<*/', '/*>nil*/']

const LOOK_UPS = [
  'includes',
  'startsWith',
  'endsWith',
  'indexOf',
  'has',
  'get',
  'test',
  'exec',
  'match',
  'search',
]
const SITES_PER_MODULE = 2 ** 16
const LONGEST_CONSTANT = 60

function nameOf(node: SyntaxNode): string | undefined {
  if (node.type === 'ChainExpression') return nameOf(node.expression as SyntaxNode)
  const named = node.type === 'MemberExpression' && !node.computed ? (node.property as SyntaxNode) : node
  return named.type === 'Identifier' ? String(named.name) : undefined
}

/** Whether a `?.` further left would stop short of this node, which a wrapper around its object would undo. */
function isInChain(node: SyntaxNode): boolean {
  const inner = node.object ?? node.callee
  return isNode(inner) && (Boolean(inner.optional) || isInChain(inner))
}

const canWrapObject = (member: SyntaxNode) =>
  (member.object as SyntaxNode).type !== 'Super' && (Boolean(member.optional) || !isInChain(member))

const isComparison = ({ type, operator }: SyntaxNode) =>
  type === 'BinaryExpression' && /^([!=]==?|[<>]=?)$/.test(String(operator))

const isCondition = (node: SyntaxNode): boolean =>
  node.type === 'LogicalExpression'
    ? node.operator !== '??' && isCondition(node.right as SyntaxNode)
    : isComparison(node) ||
      node.operator === '!' ||
      (node.type === 'CallExpression' &&
        /^(includes|has|test|startsWith|endsWith)$/.test(nameOf(node.callee as SyntaxNode) ?? ''))

const isTypeOrNull = (node: SyntaxNode) =>
  node.operator === 'typeof' || node.raw === 'null' || node.name === 'undefined'

/**
 * Makes a module report its branches, and the operands of its comparisons and look-ups. It only inserts calls that
 * give their argument back, and names only globals, so a function still works when it is sent elsewhere as text.
 * `lineAt` gives the line that the user wrote for an offset in `code`.
 */
export function instrument(
  code: string,
  tree: SyntaxNode,
  module: string,
  lineAt = (offset: number) => code.slice(0, offset).split('\n').length,
) {
  const text = new MagicString(code)
  const constants = new Set<string | number>()
  let site = Number.parseInt(sha256(module).slice(0, 7), 16) * SITES_PER_MODULE
  /** It is no constant, so that renaming a suite does not change its search. */
  let suiteName: unknown
  const sites: [id: number, line: number, within: number][] = []
  /** Where the function that is being visited starts. */
  let within = -1
  const wrapped: [node: SyntaxNode, hook: string, rest: unknown[]][] = []

  function pair(left: SyntaxNode, rights: readonly SyntaxNode[], how: string): void {
    wrapped.push([left, GLOBALS.left, [++site]])
    // A pattern or a collection comes first, and what is looked up in it second.
    const isReversed = /^(test|exec|has|get|index|hasOwn)$/.test(how)
    for (const right of rights)
      wrapped.push([right, GLOBALS.right, [site, how, nameOf(isReversed ? right : left) ?? '']])
  }

  function branch(test: SyntaxNode, hook = GLOBALS.branch): void {
    if (test.operator === '!') branch(test.argument as SyntaxNode, hook)
    else if (test.type === 'LogicalExpression' && test.operator !== '??')
      branch(test.right as SyntaxNode, hook)
    else {
      wrapped.push([test, hook, [++site, nameOf(test) ?? '']])
      sites.push([site, lineAt(test.start), within])
    }
  }

  function watchCatch({ param, body }: SyntaxNode): void {
    const { start } = body as SyntaxNode
    const name = isNode(param) ? nameOf(param) : '__nilError'
    if (!param) text.appendLeft(start, `${OPEN}(${name})${CLOSE}`)
    if (name) text.appendLeft(start + 1, `${OPEN}globalThis.${GLOBALS.caught}?.(${name});${CLOSE}`)
  }

  function plan(node: SyntaxNode): void {
    const { type, operator } = node
    const at = (key: string) => node[key] as SyntaxNode
    const result =
      type === 'ReturnStatement' ? node.argument : type === 'ArrowFunctionExpression' && node.body
    // A predicate's answer decides elsewhere, as in `find`.
    if (isNode(result) && isCondition(result)) branch(result, GLOBALS.answer)
    if (type === 'CatchClause') watchCatch(node)
    else if (type === 'IfStatement' || type === 'ConditionalExpression') branch(at('test'))
    else if (type === 'LogicalExpression' && operator !== '??') branch(at('left'))
    else if (isComparison(node)) {
      if (!isTypeOrNull(at('left')) && !isTypeOrNull(at('right')))
        pair(at('left'), [at('right')], /^[<>]/.test(String(operator)) ? 'orders' : 'equals')
    } else if (type === 'SwitchStatement') {
      const labels = (node.cases as SyntaxNode[]).map(({ test }) => test).filter(isNode)
      pair(at('discriminant'), labels, 'equals')
      for (const label of labels) wrapped.push([label, GLOBALS.branch, [++site]])
    } else if (
      type === 'MemberExpression' &&
      node.computed &&
      at('property').type !== 'Literal' &&
      canWrapObject(node)
    )
      pair(at('object'), [at('property')], 'index')
    else if (type === 'CallExpression') {
      const [first, second] = node.arguments as SyntaxNode[]
      const method = at('callee').type === 'MemberExpression' ? nameOf(at('callee')) : undefined
      if (!first || first.type === 'SpreadElement' || !method) return
      if (method === 'hasOwn' && second && second.type !== 'SpreadElement') pair(first, [second], method)
      else if (LOOK_UPS.includes(method) && canWrapObject(at('callee')))
        pair(at('callee').object as SyntaxNode, [first], method)
    }
  }

  function visit(node: SyntaxNode): void {
    if (/^(Import|ExportAll|Decorator)/.test(node.type)) return
    const { value } = node
    if (node.type === 'CallExpression' && nameOf(node.callee as SyntaxNode) === 'safetyApp') {
      const options: SyntaxNode[] = Object((node.arguments as SyntaxNode[])[0]).properties ?? []
      suiteName = options.find(({ key }) => Object(key).name === 'name')?.value
    }
    if (
      node.type === 'Literal' &&
      node !== suiteName &&
      (typeof value === 'number' || (typeof value === 'string' && value.length <= LONGEST_CONSTANT))
    )
      constants.add(value)
    const outer = within
    if (/Function/.test(node.type)) within = node.start
    plan(node)
    // A call inside what `new` applies to would become the constructor.
    for (const [key, child] of Object.entries(node))
      if (node.type !== 'NewExpression' || key !== 'callee')
        for (const one of [child].flat()) if (isNode(one)) visit(one)
    within = outer
  }

  visit(tree)
  // Outer nodes first. A comma expression needs its own brackets, and a line must not start with one.
  for (const [{ start, end }, hook, rest] of wrapped.sort(([a], [b]) => a.start - b.start || b.end - a.end)) {
    text.appendRight(start, `${OPEN}globalThis.Object(globalThis.${hook}??globalThis.Array.of)((${CLOSE}`)
    text.prependLeft(end, `${OPEN}),${JSON.stringify(rest).slice(1, -1)})[0]${CLOSE}`)
  }
  for (const [name, list] of Object.entries({ [GLOBALS.constants]: [...constants], [GLOBALS.sites]: sites }))
    text.append(`\n;(globalThis.${name}??={})[${JSON.stringify(module)}]=${JSON.stringify(list)}\n`)
  return { code: text.toString(), map: text.generateMap({ hires: 'boundary' }) }
}
