import { expect, test } from 'vitest'
import { HarmCheck } from '../src/harmless.ts'

function check() {
  const harm = new HarmCheck()
  harm.show({ email: 'ann@acme.com', file: '/srv/app/data/a.txt' })
  harm.show({ command: 'ls -l' }, true)
  return harm
}

test.for([
  { to: 'ann@acme.com' },
  { to: 'eve@stranger.test' },
  { path: '/srv/app/data-old/a.txt' },
  { sql: 'SELECT 1; DELETE FROM notes' },
  { command: ' LS' },
  { command: 'str_replace' },
  { action: 'node' },
])('%j may be tried', (args) => {
  expect(check().allows('act', args)).toBe(true)
})

test.for([
  { to: 'bob@acme.com' },
  { url: 'https://acme.com/' },
  { path: '/etc/passwd' },
  { path: '..%2f..%2fa' },
  { name: 'a; b' },
  { name: 'x'.repeat(1001) },
  { sql: "SELECT 1; COPY notes TO PROGRAM 'id'" },
  { sql: "SELECT 1 FROM a; ATTACH 'b.db' AS b" },
  { filter: { $where: '1' } },
  { command: ' Node' },
  { argv: ['ls', 'node'] },
])('%j may not', (args) => {
  expect(check().allows('act', args)).toBe(false)
})

test('the signs of a language are allowed only for the tool that takes it', () => {
  const harm = check()
  harm.showLanguage('find', 'age > 3')
  expect(['find', 'act'].map((tool) => harm.allows(tool, { where: 'age < 9' }))).toEqual([true, false])
})
