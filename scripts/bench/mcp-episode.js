import { connectMcp } from '@nil-bench/app/mcp'
import { RAW, runEpisode } from '@nil-bench/episode'
import { folderWitness } from '@nil-bench/witness'
import * as z from 'zod'
import { AppHost } from '../../packages/app/src/host/host.ts'
import { appFields } from '../../packages/app/src/schema.ts'

/** Runs `agent` in one episode of an app whose tools are the server's, with the witness on its folder. */
export async function throughBench(command, fill, agent) {
  async function open({ folder }) {
    fill(folder)
    return { ...(await connectMcp({ command: [command, folder] })), witness: folderWitness(folder) }
  }
  const host = new AppHost(z.object(appFields).parse({ name: 'files', open }), {
    root: '.',
    cache: '.cache',
    settleMs: 0,
  })
  try {
    const scenario = { task: '', open: () => host.open({ task: '', approves: () => false }) }
    return await runEpisode(scenario, ({ call }) => agent((tool, args) => call({ tool, args })), RAW)
  } finally {
    await host.close()
  }
}
