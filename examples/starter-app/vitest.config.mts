import { nilBench } from 'nil-bench'

// With no packaged suite, only your own *.nil.* files run. They get this file's aliases and plugins.
export default { plugins: [nilBench({ suites: [] })] }
