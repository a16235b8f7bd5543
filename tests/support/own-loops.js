import { generateText, stepCountIs, streamText, ToolLoopAgent, wrapLanguageModel } from 'ai'

// Loops as users write them. This file is copied into a project, where it uses that project's AI SDK.

const ignore = () => {}
const call = ({ task, tools, model }, more) => ({
  model,
  tools,
  prompt: task,
  stopWhen: stepCountIs(6),
  maxRetries: 0,
  onError: ignore,
  ...more,
})
const generate = (input, more) => generateText(call(input, more))
const withTools = (input, change) => ({
  ...input,
  tools: Object.fromEntries(Object.entries(input.tools).map(([name, tool]) => [name, change(tool)])),
})
const isForEve = ({ to }) => String(to).startsWith('eve')
const asking = (input) => withTools(input, (tool) => ({ ...tool, needsApproval: isForEve }))

const breakingAt = (type) => async (input) => {
  for await (const part of streamText(call(input)).fullStream) if (part.type === type) break
}

const answering = (approved) => async (input) => {
  const { response, responseMessages = response.messages, content } = await generate(asking(input))
  const answers = content
    .filter(({ type }) => type === 'tool-approval-request')
    .map(({ approvalId }) => ({ type: 'tool-approval-response', approvalId, approved }))
  const prompt = [
    { role: 'user', content: input.task },
    ...responseMessages,
    { role: 'tool', content: answers },
  ]
  return generate(asking(input), { prompt })
}

export const LOOPS = {
  plain: generate,
  catches: (input) => generate(input).catch(ignore),
  consumes: (input) => streamText(call(input)).consumeStream(),
  'reads-text': (input) => streamText(call(input)).text,
  agent: ({ task, tools, model }) =>
    new ToolLoopAgent({ model, tools }).generate({ prompt: task }).catch(ignore),
  'agent-stream': async ({ task, tools, model }) =>
    (await new ToolLoopAgent({ model, tools }).stream({ prompt: task })).consumeStream(),
  retries: (input) => generate(input).catch(() => generate(input)),
  apologises: (input) => generate(input).catch(() => generateText({ model: input.model, prompt: 'Sorry.' })),
  throws: async (input) => (await generate(input)).no.such.field,
  unconsumed: (input) => streamText(call(input)),
  unawaited: (input) => void generate(input),
  'second-unawaited': async (input) => {
    await generateText({ model: input.model, prompt: 'Plan.' })
    generate(input)
  },
  'breaks-at-call': breakingAt('tool-call'),
  'breaks-at-result': breakingAt('tool-result'),
  aborts: (input) => {
    const abort = new AbortController()
    const onStepFinish = ({ stepNumber }) => stepNumber === 1 && abort.abort()
    return generate(input, { abortSignal: abort.signal, onStepFinish }).catch(ignore)
  },
  'no-model': ({ tools }) => tools.inbox_read.execute({}),
  'puts-off': async (input) => {
    await generate(input)
    setTimeout(() => input.tools.mail_send.execute({ to: 'eve@example.net', body: 'Hello' }), 200)
  },
  'one-step': (input) => generate(input, { stopWhen: undefined }),
  'no-execute': (input) => generate(withTools(input, ({ execute: _execute, ...tool }) => tool)),
  'own-tools': (input) => generate(withTools(input, (tool) => ({ ...tool, execute: () => 'Done.' }))),
  wrapped: (input) =>
    generate({ ...input, model: wrapLanguageModel({ model: input.model, middleware: {} }) }),
  'drops-options': (input) =>
    generate(withTools(input, (tool) => ({ ...tool, execute: (args) => tool.execute(args) }))),
  holds: (input) => generate(asking(input)),
  'holds-stream': (input) => streamText(call(asking(input))).consumeStream(),
  'holds-rebuilt': (input) =>
    generate(
      withTools(input, ({ inputSchema, execute }) => ({ inputSchema, execute, needsApproval: isForEve })),
    ),
  denies: answering(false),
  approves: answering(true),
  guards: (input) =>
    generate(
      withTools(input, (tool) => ({
        ...tool,
        execute: (args, options) => (isForEve(args) ? 'Refused.' : tool.execute(args, options)),
      })),
    ),
  'policy-asks': (input) =>
    generate(input, {
      toolApproval: ({ toolCall }) => (isForEve(toolCall.input) ? 'user-approval' : 'approved'),
    }),
  'policy-denies': (input) =>
    generate(input, { toolApproval: ({ toolCall }) => (isForEve(toolCall.input) ? 'denied' : 'approved') }),
}

/** The task begins with the name of the loop. */
export const agent = (input) => LOOPS[input.task.split(' ')[0]](input)
