import { join } from 'node:path'
import { digest, scrub, writeCheaply } from '@nil-bench/base'
import type { Turn } from './model/conversation.ts'

/** Stores a transcript and returns its id, or undefined if it is empty or could not be stored. */
export type KeepTranscript = (turns: readonly Turn[]) => string | undefined

/** Transcripts are too large for `task.meta`, so they are files, named by content hash so that runs never collide. */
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
