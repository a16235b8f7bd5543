import { nilBench } from 'nil-bench'

export default { plugins: [nilBench({ adapter: process.env.UNBOUNDED ? './unbounded.js' : './adapter.ts' })] }
