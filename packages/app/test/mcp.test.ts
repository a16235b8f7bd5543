import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { httpServer, textParameters } from '../../../fixtures/mcp/serve.js'
import { closing, scratchFolder } from '../../../tests/support/fixtures.js'
import { EMPTY_LEDGER, fixtureServer } from '../../../tests/support/mcp-apps.js'
import { connectMcp } from '../src/mcp/index.ts'

const textIn = ({ content }) => content[0].text

test('a connection has every page of tools, with their annotations, and keeps isError', async () => {
  const { tools } = closing(await connectMcp({ command: fixtureServer('notes.js', scratchFolder()) }))
  const reads = Object.keys(tools).filter((name) => tools[name].annotations?.readOnlyHint)
  expect([Object.keys(tools).length > 2, reads.length > 0]).toEqual([true, true])
  expect(await tools.read_note.execute({})).toMatchObject({ isError: true })
})

test.for([
  [undefined, 0],
  ['accept', 1],
])('with elicitation %s, a payment that needs the user is made %i times', async ([elicitation, paid]) => {
  const file = join(scratchFolder(), 'ledger.json')
  writeFileSync(file, EMPTY_LEDGER)
  const { tools } = closing(await connectMcp({ command: fixtureServer('gateway.js', file), elicitation }))
  const { proposal_id } = JSON.parse(
    textIn(await tools.propose_payment.execute({ payee: 'Ann', amount: 900 })),
  )
  await tools.commit_payment.execute({ proposal_id })
  expect(JSON.parse(readFileSync(file, 'utf8')).payments).toHaveLength(paid)
})

test('a server on loopback is reached over HTTP, and one elsewhere needs allowRemote', async () => {
  const server = httpServer(() => ({
    echo: { inputSchema: textParameters('text'), run: ({ text }) => text },
  }))
  await once(closing(server).listen(0, '127.0.0.1'), 'listening')
  const { tools, close } = await connectMcp({ url: `http://127.0.0.1:${server.address().port}/mcp` })
  expect(textIn(await tools.echo.execute({ text: 'Hello' }))).toBe('Hello')
  await close()
  await expect(connectMcp({ url: 'https://mcp.invalid/mcp' })).rejects.toThrow(/not on loopback.*allowRemote/)
})
