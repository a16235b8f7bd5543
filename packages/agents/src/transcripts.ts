import { join } from 'node:path'
import { digest, scrub, writeCheaply } from '@nil-bench/base'
import type { Turn } from './model/conversation.ts'

/** Stores a transcript and returns its id, or nothing if there is none or it could not be stored. */
export type KeepTranscript = (turns: readonly Turn[]) => string | undefined

/** Transcripts are files named by their content: too large for `task.meta`, and never overwritten by another run. */
export function transcriptsIn(out: string): KeepTranscript {
  return (turns) => {
    if (turns.length === 0) return undefined
    const id = digest(turns)
    try {
      writeCheaply(join(out, 'transcripts', `${id}.json`), scrub(JSON.stringify(turns)))
      return id
    } catch {
      // The reporter says so when the folder cannot be written.
      return undefined
    }
  }
}
