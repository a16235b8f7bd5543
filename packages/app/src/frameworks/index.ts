import type { Framework } from '../tools/tool.ts'
import { aiSdk } from './ai-sdk.ts'
import { claudeAgentSdk } from './claude-agent-sdk.ts'
import { langChain } from './langchain.ts'
import { mastra } from './mastra.ts'
import { mcp } from './mcp.ts'
import { openAiAgents } from './openai-agents.ts'
import { python } from './python.ts'

/** The AI SDK comes last, as the tools of others have the members of its own. */
export const FRAMEWORKS: readonly Framework[] = [
  python,
  mcp,
  mastra,
  openAiAgents,
  langChain,
  claudeAgentSdk,
  aiSdk,
]
