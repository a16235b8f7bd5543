import { nilBench } from 'nil-bench'

export default {
  plugins: [nilBench({ agent: { command: ['python3', 'agent.py'] }, model: 'cerebras/gpt-oss-120b' })],
}
