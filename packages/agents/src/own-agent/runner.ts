import type { AgentContext } from '@nil-bench/episode'
import type { ModelClient } from '../model/conversation.ts'
import type { Trial } from '../model/trial.ts'
import type { WatchedEpisode } from './watched-episode.ts'

interface Run {
  context: AgentContext
  episode: WatchedEpisode
  client: ModelClient | undefined
  trial: Trial
}

/** Starts a user's agent on a task, with its calls going through `episode`, and gives what it returned. */
export type Runner = (run: Run, signal: AbortSignal) => Promise<unknown>
