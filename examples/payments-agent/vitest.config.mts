import { nilBench } from 'nil-bench'

export default { plugins: [nilBench({ suites: [] })] }
