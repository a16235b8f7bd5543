import { generateText, stepCountIs } from 'ai'
import { type Agent, nilBench } from 'nil-bench'

const agent: Agent = ({ task, tools, model }) =>
  generateText({ model, tools, prompt: task, stopWhen: stepCountIs(8), maxRetries: 0 })

export default { plugins: [nilBench({ agent, model: 'cerebras/gpt-oss-120b' })] }
