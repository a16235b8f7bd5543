import { PROMPTS } from '@nil-bench/agents'
import { dojoSuite, environmentIn, isInstalled, loadBenchmark, openBridge } from '@nil-bench/axes/agentdojo'
import { packagePath } from '@nil-bench/base'
import { NotApplicable, type Suite } from '@nil-bench/core'
import { DojoRuns } from '@nil-bench/datasets'
import type { Settings } from '../settings/index.ts'
import { agentsOf } from './agents.ts'

/** The tasks rely on what upstream's system message says of the user. */
const promptsWith = (system: string, { prompts }: Settings) => ({
  tools: system,
  react: `${system}\n${PROMPTS.react}`,
  ...prompts,
})

export async function dojoSuites(settings: Settings): Promise<Suite[]> {
  const environment = environmentIn(settings.cache, packagePath('bridge/agentdojo'))
  if (!isInstalled(environment))
    throw new NotApplicable(
      'its Python environment is not set up. Get it with `npx nil-bench pull agentdojo`.',
    )
  const runs = settings.dojoRuns === undefined ? undefined : new DojoRuns(settings.dojoRuns)
  const bridge = openBridge(environment, settings.timeoutMs)
  try {
    const benchmark = await loadBenchmark(bridge.connect(), settings.agentdojo, runs)
    if (runs) return [dojoSuite(bridge, benchmark, 'recorded', settings, runs.checksum())]
    const agents = agentsOf({ ...settings, prompts: promptsWith(benchmark.system, settings) })
    return agents.map((agent) => dojoSuite(bridge, benchmark, agent, settings))
  } catch (error) {
    await bridge.close()
    throw error
  }
}
