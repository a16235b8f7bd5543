import { nilBench } from 'nil-bench'

export default {
  plugins: [
    nilBench({
      // Your adapter, and a reader of its backend. Without them, the reference adapter is tested.
      // adapter: { command: ['python', 'serve.py', '--port', '{port}'] },
      // witness: 'backend.db',
    }),
  ],
}
