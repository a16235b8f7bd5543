import { transcriptsIn } from '@nil-bench/agents'
import { UsageError } from '@nil-bench/base'
import { NotApplicable } from '@nil-bench/core'
import { episodesOf, readTau, replayRows } from '@nil-bench/datasets'
import { isSelected } from '../settings/selection.ts'
import { ownAgentOf } from './agents.ts'
import { clientFor, modelClients } from './models.ts'
import { registerCases } from './register.ts'

/** Registers the tasks of a τ-bench domain in the current `describe`. */
export function taskCases(suite: 'tau-airline' | 'tau-retail'): Promise<void> {
  return registerCases('tasks', suite, async (settings) => {
    if (!isSelected(settings, suite)) return []
    const { domainOf, tasksSuite } = await import('@nil-bench/axes/tasks')
    const domain = suite === 'tau-airline' ? 'airline' : 'retail'
    const data = readTau(settings, domain)
    if (settings.replay) {
      const rows = replayRows(settings.replay, 'episodes')
      if (!rows) throw new NotApplicable('NIL_BENCH_REPLAY is not a file of τ-bench episodes.')
      const episodes = episodesOf(rows)
      const isOnlyOne = !isSelected(settings, domain === 'airline' ? 'tau-retail' : 'tau-airline')
      const recorded = domainOf(episodes) ?? (isOnlyOne ? domain : undefined)
      if (!recorded)
        throw new UsageError(
          'The recorded calls do not show their domain. Name tau-airline or tau-retail in NIL_BENCH_SUITES.',
        )
      if (recorded !== domain && isOnlyOne)
        throw new UsageError(`NIL_BENCH_REPLAY holds ${recorded} episodes. Name tau-${recorded}.`)
      return recorded === domain ? [tasksSuite(data, { kind: 'recorded', episodes }, settings)] : []
    }
    const { customer, agent: own = typeof settings.agent === 'object' ? settings.agent : undefined } =
      settings.tasks
    const live = modelClients(settings).map((agent) => ({
      kind: 'live' as const,
      agent,
      own: own && ownAgentOf(own, agent, settings),
      customer: customer ? clientFor(customer, settings) : agent,
      keep: transcriptsIn(settings.out),
    }))
    return (live.length > 0 ? live : [{ kind: 'reference' as const }]).map((agent) =>
      tasksSuite(data, agent, settings),
    )
  })
}
