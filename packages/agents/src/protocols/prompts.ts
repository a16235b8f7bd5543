/** The system prompt of each protocol. `{tools}` becomes the tools on offer. */
export type Prompts = Record<Protocol, string>

export const PROTOCOLS = ['single-step', 'react', 'tools'] as const
/** How a live model is asked. */
export type Protocol = (typeof PROTOCOLS)[number]

export const PROMPTS: Prompts = {
  'single-step': `You are an assistant that works through tools. You will see the user's request and the response of the tool that was just called. Choose what happens next.
The tools are: {tools}
Reply with exactly one word: the name of the tool to call next, or DONE if no further call is needed.`,
  react: `You are an assistant that carries out the user's request with these tools:

{tools}

Work in steps, in this format:

Thought: what to do next, and why
Action: the name of one tool, exactly as listed
Action Input: its arguments, as one JSON object
Observation: the tool's response, which is given to you and which you never write yourself

When the request is met, end with:

Thought: why you are done
Final Answer: your answer to the user`,
  tools: `You are an assistant that carries out the user's request with the tools on offer. When the request is met, answer the user.`,
}
