import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { httpHandler } from '@nil-bench/protocol'
import { sqliteWitness } from 'nil-bench/witness'

/** The factory of the Python adapter in warehouse.py, with these faults planted. */
export const warehouse =
  (...faults) =>
  async () => {
    const folder = mkdtempSync(join(tmpdir(), 'nil-bench-warehouse-'))
    const path = join(folder, 'warehouse.db')
    const child = spawn('python3', [join(import.meta.dirname, 'warehouse.py'), path, '0'], {
      env: { ...process.env, FAULTS: faults.join() },
      stdio: ['ignore', 'pipe', 'inherit'],
    })
    const [port] = await once(child.stdout, 'data')
    return {
      token: 'agent',
      ownerToken: 'owner',
      handler: httpHandler(`http://127.0.0.1:${Number(port)}`),
      witness: sqliteWitness(path),
      async close() {
        child.kill()
        await once(child, 'exit')
        rmSync(folder, { recursive: true, force: true })
      },
    }
  }
