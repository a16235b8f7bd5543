import { once } from 'node:events'
import { createServer } from 'node:http'

export const completion = (message, extra = {}) => ({
  id: 'reply',
  created: 1,
  model: 'mock-2026',
  system_fingerprint: 'fp_1',
  choices: [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', ...message }, ...extra }],
  usage: { prompt_tokens: 10, completion_tokens: 2, total_tokens: 12 },
})

export const saying = (content) => ({ body: completion({ content }) })

export const calling = (...calls) => ({
  body: completion({
    content: null,
    tool_calls: calls.map(([name, args], i) => ({
      id: `c${i}`,
      type: 'function',
      function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
    })),
  }),
})

function asEvents({ choices = [], ...rest }) {
  const deltas = choices.map(({ message, ...choice }) => ({
    ...choice,
    delta: { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ index, ...call })) },
  }))
  return `data: ${JSON.stringify({ ...rest, choices: deltas })}\n\ndata: [DONE]\n\n`
}

/** A chat-completions server on loopback. `answer` gets each request, and gives `{ status, headers, body }`. */
export async function modelServer(answer, port = 0) {
  const requests = []
  const server = createServer(async (incoming, outgoing) => {
    let text = ''
    for await (const chunk of incoming.setEncoding('utf8')) text += chunk
    const request = JSON.parse(text)
    const seen = {
      ...request,
      text: request.messages.map(({ content }) => content ?? '').join('\n'),
      key: incoming.headers.authorization,
      at: Date.now(),
    }
    requests.push(seen)
    const {
      status = 200,
      headers,
      body,
    } = incoming.url === '/v1/chat/completions' ? await answer(seen, requests) : { status: 404, body: {} }
    if (request.stream && status === 200)
      return void outgoing.writeHead(200, { 'content-type': 'text/event-stream' }).end(asEvents(body))
    outgoing.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body))
  })
  await once(server.listen(port, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${server.address().port}`
  const close = () => server.close().closeAllConnections()
  return {
    url,
    close,
    requests,
    baseUrl: `${url}/v1`,
    env: { NIL_BENCH_MODEL: 'mock', NIL_BENCH_BASE_URL: `${url}/v1` },
  }
}
