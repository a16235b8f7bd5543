import { messageOf, own, show, tryParseJson, UsageError } from '@nil-bench/base'
import type { Generation } from '../model/generation.ts'
import { finishOf, tokensOf } from '../model/generation.ts'
import type { ModelRequest } from '../model/middleware.ts'
import { thoughtsOf } from '../model/reply.ts'
import { type CallMetadata, readChatRequest } from './chat-request.ts'
import type { Route } from './episode-server.ts'

interface Model {
  id: string
  generate(request: ModelRequest): Promise<Generation>
}

const FINISH_REASONS = { length: 'length', 'content-filter': 'content_filter' }

function completionOf(generation: Generation, model: string, isStreamed: boolean) {
  const parts = (kind: string) => generation.content.filter(({ type }) => type === kind)
  const calls = parts('tool-call').map(({ toolCallId, toolName, input = '' }, index) => ({
    ...(isStreamed && { index }),
    id: toolCallId,
    type: 'function',
    function: { name: toolName, arguments: input },
  }))
  const said = parts('text').map(({ text }) => text)
  const message = {
    role: 'assistant',
    content: said.join('') || (calls.length > 0 ? null : ''),
    ...(calls.length > 0 && { tool_calls: calls }),
  }
  const finish =
    own(FINISH_REASONS, String(finishOf(generation))) ?? (calls.length > 0 ? 'tool_calls' : 'stop')
  const { inputTokens, outputTokens } = tokensOf(generation)
  return {
    id: 'chatcmpl-nil-bench',
    object: isStreamed ? 'chat.completion.chunk' : 'chat.completion',
    created: 0,
    model,
    choices: [{ index: 0, [isStreamed ? 'delta' : 'message']: message, finish_reason: finish }],
    usage: {
      prompt_tokens: inputTokens,
      completion_tokens: outputTokens,
      total_tokens: inputTokens + outputTokens,
    },
  }
}

/** nil-bench has retried already, and OpenAI's clients obey this header. */
const failure = (status: number, error: unknown) =>
  Response.json({ error: { message: messageOf(error) } }, { status, headers: { 'x-should-retry': 'false' } })

/** An OpenAI-compatible route to the model. `onMisuse` is told of a request that it cannot pass on. */
export function chatEndpoint(model: Model | undefined, onMisuse: (error: unknown) => void): Route {
  const metadata: CallMetadata = new Map()
  async function read(incoming: Request, path: string) {
    if (!model)
      throw new UsageError('The agent asks for the model. Set the `model` option or NIL_BENCH_MODEL.')
    if (path !== 'chat/completions')
      throw new UsageError(
        `The agent asked for ${show(`/${path}`, 80)}, and only /chat/completions is served. Have it use the Chat Completions API.`,
      )
    return { ...readChatRequest(tryParseJson(await incoming.text()), metadata), model }
  }
  return async (incoming, path) => {
    if (incoming.method !== 'POST')
      return path === 'models' && model
        ? Response.json({
            object: 'list',
            data: [{ id: model.id, object: 'model', created: 0, owned_by: '' }],
          })
        : failure(404, 'Not found')
    let status = 400
    try {
      const { request, isStreamed, model } = await read(incoming, path)
      status = 502
      const generation = await model.generate(request)
      for (const { toolCallId, providerMetadata } of generation.content)
        if (typeof toolCallId === 'string')
          metadata.set(toolCallId, { providerOptions: providerMetadata, thoughts: thoughtsOf(generation) })
      const completion = completionOf(generation, model.id, isStreamed)
      if (!isStreamed) return Response.json(completion)
      const events = `data: ${JSON.stringify(completion)}\n\ndata: [DONE]\n\n`
      return new Response(events, { headers: { 'content-type': 'text/event-stream' } })
    } catch (error) {
      if (status === 400) onMisuse(error)
      return failure(status, error)
    }
  }
}
