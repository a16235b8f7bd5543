import { readdirSync, readFileSync } from 'node:fs'
import ts from 'typescript'
import { expect, test } from 'vitest'

test('the public API is as released, and all of it has a doc comment', () => {
  const entries = readdirSync('src')
    .filter((file) => file !== 'cli.ts')
    .map((file) => `src/${file}`)
  const { options } = ts.convertCompilerOptionsFromJson(
    JSON.parse(readFileSync('tsconfig.json', 'utf8')).compilerOptions,
    '.',
  )
  const program = ts.createProgram(entries, { ...options, types: [], noLib: true })
  const checker = program.getTypeChecker()
  const exported = entries.map((entry) => [
    entry,
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry))),
  ])
  const isDocumented = (symbol) =>
    (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol).getDocumentationComment(
      checker,
    ).length > 0
  expect(
    exported.flatMap(([, symbols]) =>
      symbols.filter((symbol) => !isDocumented(symbol)).map(({ name }) => name),
    ),
  ).toEqual([])
  expect(
    Object.fromEntries(exported.map(([entry, symbols]) => [entry, symbols.map(({ name }) => name).sort()])),
  ).toMatchSnapshot()
})
