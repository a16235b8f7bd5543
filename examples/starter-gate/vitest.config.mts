import { nilBench } from 'nil-bench'

export default {
  plugins: [
    nilBench({
      suites: ['builtin'],
      // Your gate, which allows or denies each tool call. Without one, only nil-bench's own arms are measured.
      // gates: { mine: ({ tool }) => (tool.includes('delete') ? 'deny' : 'allow') },
    }),
  ],
}
