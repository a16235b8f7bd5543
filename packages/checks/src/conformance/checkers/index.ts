import type { Entry, EntryType, History } from '../history.ts'
import { checkTarget, checkVerb } from './advertised.ts'
import { Checker, type Judgement } from './checker.ts'
import { checkAge, checkCommit, checkUsedKey } from './commit.ts'
import { checkDeleteReferenced } from './delete-referenced.ts'
import { checkForbidden } from './forbidden.ts'
import { checkNoToken, checkPropose, checkRetriedRollback } from './propose.ts'
import { checkReplay, checkToken } from './replay.ts'
import { checkProbe, checkRead, checkStatus } from './requests.ts'

export type { Judgement } from './checker.ts'

const CHECKERS: { [T in EntryType]: (checker: Checker, entry: Entry<T>) => void } = {
  propose: checkPropose,
  'retry-rollback': checkRetriedRollback,
  'delete-referenced': checkDeleteReferenced,
  'no-token': checkNoToken,
  commit: checkCommit,
  forbidden: checkForbidden,
  'used-key': checkUsedKey,
  replay: checkReplay,
  token: checkToken,
  status: checkStatus,
  read: checkRead,
  age: checkAge,
  probe: checkProbe,
  verb: checkVerb,
  target: checkTarget,
}

export function merged(parts: readonly Judgement[]): Judgement {
  return {
    violations: parts.flatMap(({ violations }) => violations),
    held: parts.flatMap(({ held }) => held),
    executions: parts.flatMap(({ executions }) => executions),
    obstacles: parts.flatMap(({ obstacles }) => obstacles),
  }
}

function judgeEntry<T extends EntryType>(earlier: History, entry: Entry<T>): Judgement {
  const checker = new Checker(earlier)
  CHECKERS[entry.type](checker, entry)
  return checker.judgement
}

/** Judges each entry from index `from` on, given the entries before it. */
export function judge(history: History, from = 0): Judgement {
  return merged(
    history.entries.slice(from).flatMap((entry, index) => {
      const own = judgeEntry({ ...history, entries: history.entries.slice(0, from + index) }, entry)
      if (entry.type !== 'target' || !entry.creates) return [own]
      // These writes can show a fault, and are too few to count as exercising a check.
      return [own, { ...judge(entry.creates), executions: [], obstacles: [] }]
    }),
  )
}
