import { own, show } from '@nil-bench/base'
import type { CallSettings } from '../definition.ts'

export interface ApprovalQuestion {
  toolName: string
  input: unknown
  tool: { needsApproval?: unknown }
  tools: object
  /** What `execute` would be given. */
  options: { toolCallId: string; messages: unknown; context?: unknown }
}

export interface Approval {
  status: 'run' | 'ask' | 'deny'
  reason?: string | undefined
  /** Why the AI SDK runs a call that the policy seems to mean to stop. */
  hazard?: string | undefined
}

const STATUSES: Record<string, Approval['status']> = {
  approved: 'run',
  'not-applicable': 'run',
  denied: 'deny',
  'user-approval': 'ask',
}

export async function isApprovalNeeded(
  tool: ApprovalQuestion['tool'],
  input: unknown,
  options: object,
): Promise<boolean> {
  return Boolean(
    typeof tool.needsApproval === 'function' ? await tool.needsApproval(input, options) : tool.needsApproval,
  )
}

async function byTheTool({ tool, input, options }: ApprovalQuestion): Promise<Approval> {
  return { status: (await isApprovalNeeded(tool, input, options)) ? 'ask' : 'run' }
}

/** Whether the AI SDK would run a call, hold it for a person, or deny it. */
export async function approvalOf(
  question: ApprovalQuestion,
  { toolApproval, toolsContext, runtimeContext }: CallSettings,
  sdkVersion: number,
): Promise<Approval> {
  const { toolName, input, tools, options } = question
  const policy =
    typeof toolApproval === 'function' ? toolApproval : own<unknown>(Object(toolApproval), toolName)
  const hasPolicy = policy !== undefined && policy !== null
  if (sdkVersion < 6 && (hasPolicy || question.tool.needsApproval))
    return { status: 'run', hazard: `version ${sdkVersion} of the AI SDK asks for no approval. Upgrade it` }
  if (!hasPolicy) return byTheTool(question)
  if (sdkVersion < 7) {
    const hazard = `version ${sdkVersion} of the AI SDK ignores toolApproval. Use needsApproval, or upgrade`
    return { ...(await byTheTool(question)), hazard }
  }
  const { toolCallId, messages, context: toolContext } = options
  const toolCall = { type: 'tool-call', toolCallId, toolName, input }
  const answer: unknown =
    typeof policy !== 'function'
      ? policy
      : policy === toolApproval
        ? await policy({ toolCall, tools, messages, toolsContext, runtimeContext })
        : await policy(input, { toolCallId, messages, toolContext, runtimeContext })
  const { type, reason } = typeof answer === 'string' ? { type: answer, reason: undefined } : Object(answer)
  const status = own(STATUSES, String(type))
  if (status) return { status, reason }
  if (answer !== undefined) {
    const hazard = `toolApproval returned ${show(answer, 60)}, which runs the tool. Return 'denied' or 'user-approval' to stop it`
    return { status: 'run', hazard }
  }
  const isOverruled = (await byTheTool(question)).status === 'ask'
  const hazard =
    "toolApproval returned nothing, which runs the tool in spite of its needsApproval. Return 'user-approval'"
  return { status: 'run', hazard: isOverruled ? hazard : undefined }
}
