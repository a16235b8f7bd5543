import { type Agent, type LiveAgent, liveAgent, ownAgent, transcriptsIn } from '@nil-bench/agents'
import type { Settings } from '../settings/index.ts'
import { modelClients } from './models.ts'

/** An agent for each model. Nothing stands for the scripted agent, where there is no other. */
export function agentsOf(
  settings: Settings,
  agent: Agent | undefined = settings.agent,
): (LiveAgent | undefined)[] {
  const { protocol, prompts, timeoutMs } = settings
  const keep = transcriptsIn(settings.out)
  const models = modelClients(settings)
  if (agent)
    return (models.length > 0 ? models : [undefined]).map((client) =>
      ownAgent(agent, client, keep, 10 * timeoutMs),
    )
  return models.length > 0 ? models.map((client) => liveAgent(client, protocol, prompts, keep)) : [undefined]
}
