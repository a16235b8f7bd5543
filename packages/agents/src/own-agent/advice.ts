/** Advice for each kind of agent fault, worded for a function or a command. */
export interface Advice {
  awaitCalls: string
  useModel: string
  runTools: string
  takeSteps: string
  finish: string
}

const AWAIT_EVERY_CALL =
  'Await every call, and read a stream to its end, as `await result.consumeStream()` does.'

export const ADVICE = {
  function: {
    awaitCalls: AWAIT_EVERY_CALL,
    useModel: `the agent never called the \`model\` that it was given. Use that model. ${AWAIT_EVERY_CALL}`,
    runTools:
      'Give the loop the `tools` that the agent gets, each with its `execute`, and let it run to its end.',
    takeSteps: 'Let the loop take more steps, as `stopWhen: stepCountIs(8)` does, and run to its end.',
    finish:
      'Raise its limit on steps, and let no error of `prepareStep` be swallowed. A loop that is meant to end at a tool returns `{ finished: true }`.',
  },
  command: {
    awaitCalls: 'Have it wait for every call before it exits.',
    useModel: 'the agent never called the model. Have it send its requests to $OPENAI_BASE_URL.',
    runTools: 'Have it send each call to $NIL_BENCH_MCP_URL, and run to its end.',
    takeSteps: 'Have it send each tool’s result back to the model, and run to its end.',
    finish: 'Have it go on until the model calls no tool.',
  },
} satisfies Record<string, Advice>
