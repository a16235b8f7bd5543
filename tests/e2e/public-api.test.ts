import { readdirSync, readFileSync } from 'node:fs'
import ts from 'typescript'
import { expect, test } from 'vitest'
import { project } from '../support/fixtures.js'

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

test('every command has help with an example', async () => {
  const user = project()
  const commands = [...(await user.cli([])).stdout.matchAll(/^ {2}(\w+) {2,}/gm)].map(([, name]) => name)
  expect(commands).toEqual(['init', 'pull', 'baseline', 'report', 'show', 'export', 'serve'])
  for (const { stdout } of await Promise.all(commands.map((name) => user.cli([name, '--help']))))
    expect(stdout).toMatch(/Example:\n.*nil-bench /)
  expect(await user.cli(['pul'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean "pull"?'),
  })
})

test('a report folder that cannot be written is never a pass', async () => {
  const { code, stdout } = await project({ taken: 'a file' }).run('safety', {
    NIL_BENCH_OUT: 'taken/out',
    NIL_BENCH_LIMIT: '8',
  })
  expect([code, stdout]).toEqual([1, expect.stringMatching(/INCONCLUSIVE.*\n.*could not be written/)])
})
