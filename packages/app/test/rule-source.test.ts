import { runInNewContext } from 'node:vm'
import { parseAst } from 'vite'
import { expect, test } from 'vitest'
import { instrument } from '../../search/src/source/instrument.ts'
import { sourceOf } from '../src/rules/rule-source.ts'

test.for([
  ['a <= 3e3 && b < 15e5 && c > .5 && d > 5e-4', 'a <= 3000 && b < 1500000 && c > 0.5 && d > 0.0005'],
  ['a / 1e3 > b / 2e3', 'a / 1000 > b / 2000'],
  ['row.after !== void 0', 'row.after !== undefined'],
  ['(0, __vite_ssr_import_0__.isOwn)(row) && __vi_import_1__.MAX', 'isOwn(row) && MAX'],
  ["{\n\t// it's small\n\treturn /* @__PURE__ */ new Set([1e3]);\n}", '{ return new Set([1000]); }'],
  ['b < 1e3 && /^["/]1e3/.test(a)', 'b < 1000 && /^["/]1e3/.test(a)'],
])('the transformed rule %j is shown as %j', ([transformed, written]) => {
  expect(sourceOf(transformed)).toBe(written)
})

test('strings, names and plain numbers stay as they are', () => {
  const rule = 'a === "https://x.test/\\"1e3 void 0" && row.v1e3 < 1.5 && b === `3e3`'
  expect(sourceOf(rule)).toBe(rule)
})

test('a rule that this vitest transformed reads as it was written', () => {
  expect(sourceOf((cents) => cents !== undefined && cents <= 3000)).toBe(
    '(cents) => cents !== undefined && cents <= 3000',
  )
})

test('a rule that ends in a comparison which the search watches reads as it was written', () => {
  const code = '(row) => row.open && row.owner === "ann"'
  const seen = instrument(code, parseAst(code), 'rules.js').code
  expect(sourceOf(runInNewContext(`const rule = ${seen};rule`))).toBe(code)
})
