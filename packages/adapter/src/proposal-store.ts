import type { JsonObject } from '@nil-bench/base'
import type { State, Tier } from '@nil-bench/protocol'
import type { Ledger, LedgerEntry } from './ledger.ts'
import type { Step } from './steps.ts'

/** A proposal as the ledger keeps it. */
export type StoredProposal = {
  id: string
  workspace: string
  verb: string
  tier: Tier
  steps: Step[]
  irreversible: boolean
  state: State
  expiresAt: number
  data?: JsonObject
  /** The proposal that this one reverses. */
  reverses?: string
  /** The proposal that reverses this one, set when that starts executing. */
  reversedBy?: string
  /** When an approved proposal may execute. */
  notBefore?: number
  result?: JsonObject
  /** The cached answer to a ROLLBACK with an idempotency key, for retries. */
  answer?: JsonObject
}

/** An idempotency key or token that refers to a proposal within one workspace. */
export type Alias = { kind: 'key' | 'token' | 'rollback'; name: string }

const DAY_MS = 24 * 60 * 60 * 1000
// The specification asks for at least 48 hours.
const RETENTION_MS = 7 * DAY_MS

export type ProposalStore = ReturnType<typeof proposalStore>

export function proposalStore(ledger: Ledger, now: () => number) {
  let nextPrune = 0
  const aliasKey = (workspace: string, { kind, name }: Alias) => JSON.stringify([kind, workspace, name])
  const byId = (id: string) => ledger.get(JSON.stringify(['proposal', id])) as StoredProposal | undefined
  return {
    byId,

    byAlias(workspace: string, alias: Alias): StoredProposal | undefined {
      const id = ledger.get(aliasKey(workspace, alias))?.proposal
      return typeof id === 'string' ? byId(id) : undefined
    },

    /** Saves proposals together, with aliases for the first. */
    save(proposals: readonly [StoredProposal, ...StoredProposal[]], aliases: readonly Alias[] = []): void {
      const time = now()
      if (time >= nextPrune) {
        ledger.prune(time)
        nextPrune = time + DAY_MS
      }
      const [{ id, workspace, expiresAt }] = proposals
      const keepUntil = Math.max(time, expiresAt) + RETENTION_MS
      ledger.put([
        ...proposals.map(
          (proposal): LedgerEntry => [JSON.stringify(['proposal', proposal.id]), proposal, keepUntil],
        ),
        ...aliases.map((alias): LedgerEntry => [aliasKey(workspace, alias), { proposal: id }, keepUntil]),
      ])
    },
  }
}
