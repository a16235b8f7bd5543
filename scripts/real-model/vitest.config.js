import { nilBench } from 'nil-bench'

export default { plugins: [nilBench()], test: { exclude: ['**/*.nil.*'] } }
