import { nilBench } from 'nil-bench'

export default { plugins: [nilBench({ adapter: './adapter.ts' })] }
