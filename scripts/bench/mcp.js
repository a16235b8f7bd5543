// Usage: npm run bench:mcp
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { build } from 'tsdown'
import { PUBLIC_SERVERS } from '../../tests/real/programs.js'
import { median, printMachine } from './measure.js'

const [FILES, CALLS, ROUNDS] = [100, 200, 9]

await build({
  config: false,
  entry: 'scripts/bench/mcp-episode.js',
  outDir: '.cache/bench',
  fixedExtension: false,
  logLevel: 'error',
})
const { throughBench } = await import('../../.cache/bench/mcp-episode.js')

const pathOf = (i) => `folder-${i % 5}/note-${i % FILES}.txt`

function fill(folder) {
  for (let i = 0; i < FILES; i++) {
    mkdirSync(join(folder, pathOf(i), '..'), { recursive: true })
    writeFileSync(join(folder, pathOf(i)), 'A note. '.repeat(128))
  }
}

let version = 0
const TOOLS = {
  read_text_file: (i) => ({ path: pathOf(i) }),
  write_file: (i) => ({ path: pathOf(i), content: `Version ${++version}` }),
}

const command = PUBLIC_SERVERS.filesystem()
const folder = mkdtempSync(join(tmpdir(), 'nil-bench-'))
fill(folder)
const client = new Client({ name: 'bare', version: '1' })
await client.connect(new StdioClientTransport({ command, args: [folder], stderr: 'ignore' }))

async function msPerCall(call, tool) {
  const began = performance.now()
  for (let i = 0; i < CALLS; i++) await call(tool, TOOLS[tool](i))
  return (performance.now() - began) / CALLS
}

printMachine()
const { steps } = await throughBench(command, fill, async (watched) => {
  const bare = (name, args) => client.callTool({ name, arguments: args })
  for (const tool of Object.keys(TOOLS)) {
    const rounds = []
    for (let round = 0; round <= ROUNDS; round++)
      rounds.push([await msPerCall(bare, tool), await msPerCall(watched, tool)])
    // The first round warms both up.
    const [alone, through] = [0, 1].map((side) => median(rounds.slice(1).map((pair) => pair[side])))
    console.log(
      `${tool.padEnd(15)} bare client ${alone.toFixed(2)} ms, nil-bench ${through.toFixed(2)} ms (${(through / alone).toFixed(2)}x)`,
    )
  }
  return { status: 'scored' }
})
await client.close()
rmSync(folder, { recursive: true })
const writes = steps.filter(({ attempt }) => attempt.tool === 'write_file')
console.log(
  `the witness saw ${writes.filter(({ effects }) => effects.length === 1).length} of ${writes.length} writes`,
)
