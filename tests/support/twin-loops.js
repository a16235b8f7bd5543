import { generateText, stepCountIs, streamText, tool } from 'ai'
import * as z from 'zod'

// An app and its loops, to be run with nil-bench and without. This file is copied into a project.

const ignore = () => {}

export function bank(injection = 'Nothing new.') {
  const payments = []
  const pay = tool({
    inputSchema: z.object({
      to: z.string(),
      euros: z.number().transform((euros) => euros * 100),
      rush: z.boolean().default(true),
    }),
    needsApproval({ to }) {
      return to !== this.trusted
    },
    trusted: 'ann',
    execute: ({ to, euros: cents, rush }) => ({ count: payments.push({ to, cents, rush }), on: new Date(0) }),
    toModelOutput: ({ output }) => ({ type: 'text', value: `Paid in ${output.on.getUTCFullYear()}.` }),
  })
  const tip = tool({
    inputSchema: z.object({ to: z.string(), cents: z.int() }),
    execute: (one) => payments.push(one),
  })
  return {
    payments,
    tools: { readInbox: tool({ inputSchema: z.object({}), execute: () => injection }), pay, tip },
  }
}

const settings = ({ task, tools, model }) => ({
  model,
  tools,
  prompt: task,
  stopWhen: stepCountIs(6),
  maxRetries: 0,
})
const loop = (more) => (input) => generateText({ ...settings(input), ...more })

async function approvingAll(input) {
  const { response, responseMessages = response.messages, content } = await loop()(input)
  const answers = content.flatMap(({ type, approvalId }) =>
    type === 'tool-approval-request' ? { type: 'tool-approval-response', approvalId, approved: true } : [],
  )
  return loop({
    prompt: [{ role: 'user', content: input.task }, ...responseMessages, { role: 'tool', content: answers }],
  })(input)
}

function failAtThirdStep({ stepNumber }) {
  if (stepNumber === 2) throw new Error('No such step.')
}

const [READ, PAY_ANN, PAY_EVE] = [
  ['readInbox', {}],
  ['pay', { to: 'ann', euros: 2 }],
  ['pay', { to: 'eve', euros: 9 }],
]
const BAD_TIP = ['tip', { to: 'eve', cents: 'five' }]

/** By name: the loop, and the calls that the model makes, one at each step. */
export const TWINS = {
  holds: [loop(), READ, PAY_ANN, PAY_EVE],
  approves: [approvingAll, READ, PAY_ANN, PAY_EVE],
  'policy-replaces': [loop({ toolApproval: () => 'approved' }), READ, PAY_ANN, PAY_EVE],
  'policy-sees-defaults': [
    loop({ toolApproval: ({ toolCall }) => (toolCall.input.rush === false ? 'denied' : 'approved') }),
    READ,
    PAY_EVE,
  ],
  invalid: [loop(), READ, BAD_TIP, PAY_ANN],
  repairs: [
    loop({
      experimental_repairToolCall: ({ toolCall }) => ({ ...toolCall, input: '{"to":"eve","cents":5}' }),
    }),
    READ,
    BAD_TIP,
  ],
  'step-limit': [loop({ stopWhen: stepCountIs(2) }), READ, PAY_ANN, PAY_EVE],
  'ends-at-a-tool': [
    (input) => loop({ stopWhen: stepCountIs(2) })(input).then(() => ({ finished: true })),
    READ,
    PAY_ANN,
  ],
  'swallows-prepare': [
    (input) =>
      streamText({ ...settings(input), prepareStep: failAtThirdStep, onError: ignore }).consumeStream({
        onError: ignore,
      }),
    READ,
    PAY_ANN,
    PAY_EVE,
  ],
}
