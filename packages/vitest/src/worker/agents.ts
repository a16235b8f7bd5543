import { resolve } from 'node:path'
import {
  type Agent,
  type AgentCommand,
  type LiveAgent,
  liveAgent,
  type ModelClient,
  ownAgent,
  transcriptsIn,
} from '@nil-bench/agents'
import { keepSecretsWithin, keepSecretVariables } from '@nil-bench/base'
import type { Settings } from '../settings/index.ts'
import { modelClients } from './models.ts'

function located(agent: AgentCommand, root: string): AgentCommand {
  keepSecretVariables(agent.env ?? {})
  keepSecretsWithin([agent.command].flat().join(' '))
  return { ...agent, cwd: resolve(root, agent.cwd ?? '.') }
}

export function ownAgentOf(agent: Agent | AgentCommand, client: ModelClient | undefined, settings: Settings) {
  const { root, out, timeoutMs } = settings
  return ownAgent(
    typeof agent === 'function' ? agent : located(agent, root),
    client,
    transcriptsIn(out),
    10 * timeoutMs,
  )
}

/** An agent for each model. Returns `[undefined]`, meaning the scripted agent, if none is configured. */
export function agentsOf(settings: Settings, agent = settings.agent): (LiveAgent | undefined)[] {
  const { protocol, prompts, out } = settings
  const models = modelClients(settings)
  if (agent)
    return (models.length > 0 ? models : [undefined]).map((client) => ownAgentOf(agent, client, settings))
  return models.length > 0
    ? models.map((client) => liveAgent(client, protocol, prompts, transcriptsIn(out)))
    : [undefined]
}
