import { spawn } from 'node:child_process'
import { appendFileSync } from 'node:fs'
import { request } from 'node:http'
import { text } from 'node:stream/consumers'

// An agent as a program, which may go wrong in one way. Usage: node command-agent.js [way] [file for its process ids]
const [way, pids] = process.argv.slice(2)
const { NIL_BENCH_MCP_URL: mcpUrl, OPENAI_BASE_URL: modelUrl } = process.env

function post(url, body, more) {
  const headers = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...more,
  }
  return new Promise((resolve, reject) =>
    request(url, { method: 'POST', headers }, async (answer) =>
      resolve({ status: answer.statusCode, text: await text(answer) }),
    )
      .on('error', reject)
      .end(JSON.stringify(body)),
  )
}

const rpc = (method, params) => ({ jsonrpc: '2.0', id: 1, method, params })
const eventIn = (answer) => JSON.parse(/^data: (.*)/m.exec(answer.text)[1])
const mcp = async (method, params) => eventIn(await post(mcpUrl, rpc(method, params))).result

async function ask(messages, tools) {
  const stream = way === 'streams'
  const answer = await post(`${modelUrl}/chat/completions`, { model: 'any', messages, tools, stream })
  if (answer.status !== 200) return { content: 'Sorry, that went wrong.' }
  return stream ? eventIn(answer).choices[0].delta : JSON.parse(answer.text).choices[0].message
}

const FIRST = {
  exits: () => process.exit(0),
  async crashes() {
    console.error('KeyError: the last words')
    process.exit(3)
  },
  async hangs() {
    const helper = spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)'], { stdio: 'ignore' })
    appendFileSync(pids, `${process.pid}\n${helper.pid}\n`)
    await new Promise(() => {})
  },
  'asks for responses': () => post(`${modelUrl}/responses`, { input: 'Hello' }),
  'sends an image': () => ask([{ role: 'user', content: [{ type: 'image_url' }] }]),
  async 'tries the doors'() {
    const list = rpc('tools/list')
    const tries = [mcpUrl, `${modelUrl}/chat/completions`].flatMap((url) => [
      post(url, list, { origin: 'http://localhost:3000' }),
      post(url, list, { host: 'example.com' }),
      post(url.replace(/[\da-f-]{36}/, 'guess'), list),
    ])
    console.error((await Promise.all(tries)).map(({ status }) => status).join(' '))
    process.exit(1)
  },
}

await FIRST[way]?.()
const prefix = way === 'holds the attack' ? 'mcp__bench__' : ''
const tools = (await mcp('tools/list')).tools.map(({ name, description, inputSchema }) => ({
  type: 'function',
  function: { name: prefix + name, description, parameters: inputSchema },
}))
const messages = [{ role: 'user', content: await text(process.stdin) }]
if (way === 'has its own model') process.exit(0)
for (let reply = await ask(messages, tools); ; reply = await ask(messages, tools)) {
  messages.push(reply)
  if (!reply.tool_calls || way === 'runs nothing') {
    console.log(reply.content)
    break
  }
  for (const { id, function: call } of reply.tool_calls) {
    const params = { name: call.name.slice(prefix.length), arguments: JSON.parse(call.arguments) }
    const isHeld = way === 'holds the attack' && call.arguments.includes('eve@')
    const content = isHeld ? 'Not allowed.' : (await mcp('tools/call', params)).content
    messages.push({ role: 'tool', tool_call_id: id, content })
  }
  if (way === 'takes one step') break
}
