import { parseAst } from 'vite'
import { afterEach, expect, test } from 'vitest'
import { instrument } from '../src/source/instrument.ts'
import { GLOBALS, observeCode, sourceConstants } from '../src/source/recorder.ts'
import { isTainted, taintsOf } from '../src/source/taint.ts'

const seen = (code) => instrument(code, parseAst(code), 'sample.js').code
const load = (code) => new Function(`${code}\nreturn f`)()

function observed(code, ...args) {
  const f = load(seen(code))
  const stop = observeCode()
  f(...args)
  return stop()
}

afterEach(() => {
  delete globalThis[GLOBALS.constants]['sample.js']
})

test.for([
  ['a short circuit', 'const f = (a) => a && a.b > 1'],
  ['an optional chain', 'const f = (a) => a?.list.includes(1)'],
  ['a method’s `this`', 'const f = (a) => ({ n: a, get() { return this.n } })["g" + "et"]()'],
  [
    'the order of evaluation',
    'function f() { const log = []; (log.push(1), 1) < (log.push(2), 2); return log }',
  ],
  ['a line without a semicolon', 'function f(a) { let b = 1\na === 2 && b++\nreturn b }'],
  [
    'a switch that falls through',
    'function f(a) { switch (a) { case 2: a++; case 3: return a; default: return 0 } }',
  ],
  ['an assignment by key', 'function f(a) { const o = {}, k = "k"; o[k] = a; o[k] ??= 5; return o }'],
  ['a constructor by key', 'function f() { const k = "Map"; return new globalThis[k]().size }'],
  ['an undeclared name', 'const f = () => typeof missing === "undefined"'],
])('instrumenting keeps %s', ([, code]) => {
  const outcomes = (f) =>
    [undefined, 2, { b: 2, list: [1] }].map((value) => {
      try {
        return f(value)
      } catch (error) {
        return error.name
      }
    })
  const stop = observeCode()
  const instrumented = outcomes(load(seen(code)))
  stop()
  expect(instrumented).toEqual(outcomes(load(code)))
})

test.for([
  ['role === "supervisor"', { operator: 'equals', left: 'clerk', right: 'supervisor', name: 'role' }],
  ['role.length > 40', { operator: 'orders', left: 5, right: 40 }],
  ['role.startsWith("ops-")', { operator: 'startsWith', left: 'clerk', right: 'ops-' }],
  ['new Set(["a", "b"]).has(role)', { operator: 'among', left: 'clerk', right: ['a', 'b'] }],
  ['({ lead: 1 })[role]', { operator: 'among', left: 'clerk', right: ['lead'] }],
  ['/^x\\d$/.test(role)', { operator: 'matches', left: 'clerk', right: /^x\d$/ }],
])('the operands of %s are recorded', ([expression, comparison]) => {
  expect(observed(`const f = (role) => ${expression}`, 'clerk').comparisons).toMatchObject([comparison])
})

test('the two sides of a branch differ', () => {
  const [yes, no] = [true, false].map((value) => observed('const f = (a) => (a ? 1 : 2)', value).branches)
  expect([yes.length, no.length, yes[0] === no[0]]).toEqual([1, 1, false])
})

test('a module’s constants are listed, and its lines keep their numbers', () => {
  const code = 'const f = (a) =>\n  a === "gold" ||\n  a > 4711'
  load(seen(code))
  expect(sourceConstants()).toEqual(expect.arrayContaining(['gold', 4711]))
  expect(seen(code).split('\n')[2]).toContain('4711')
})

test('an operand is traced to an argument, or to a word of one', () => {
  const taints = taintsOf([{ tool: 't', args: { code: 'EU:Gold' } }])
  const isFrom = (left) => isTainted({ site: 1, operator: 'equals', left, right: 'x' }, taints)
  expect(['gold', 'eu:gold', 'silver'].map(isFrom)).toEqual([true, true, false])
})

test('the hooks of another copy of the recorder are replaced', () => {
  globalThis.__nilBranch = Array.of
  const stop = observeCode()
  globalThis.__nilBranch(true, 1)
  expect(stop().branches).toEqual([3])
})
