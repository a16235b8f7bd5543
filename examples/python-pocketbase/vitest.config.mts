import { nilBench } from 'nil-bench'
import { pocketBaseWitness } from 'nil-bench/witness'

const { PB_URL: url = '', PB_EMAIL: email = '', PB_PASSWORD: password = '', PYTHON = 'python3' } = process.env

const adapter = {
  command: [PYTHON, 'serve_adapter.py'],
  // The adapter reaches PocketBase through {backend}, the proxy that injects faults.
  backend: url,
  env: { BACKEND_URL: '{backend}', EVENTS_URL: '{events}', AGENT_TOKEN: '{token}' },
}

export default { plugins: [nilBench({ adapter, witness: pocketBaseWitness({ url, email, password }) })] }
