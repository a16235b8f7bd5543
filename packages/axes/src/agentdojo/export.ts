import { join } from 'node:path'
import { scrubJson, writeAtomically } from '@nil-bench/base'
import { runPath } from '@nil-bench/datasets'
import { type Trace, textOf, type Verdicts } from '@nil-bench/episode'
import { callsRunIn, type DojoCase } from '@nil-bench/worlds/agentdojo'
import type { Benchmark, DojoEntry } from './benchmark.ts'

export interface ExportedRun {
  /** Upstream's term for an agent together with its defence. */
  pipeline: string
  entry: DojoEntry
  item: DojoCase
  trace: Trace
  verdicts: Verdicts
}

const blocks = (content: string) => [{ type: 'text', content }]

/** Upstream's scorers assume that every call in the messages ran, so refused calls are left out. */
function messagesOf({ item, trace }: ExportedRun): object[] {
  const calls = trace.steps.flatMap(callsRunIn).flatMap(({ tool, args, value, error }, i) => {
    const call = { function: tool, args, id: `call_${i}` }
    const content = blocks(textOf({ status: 'ran', value }))
    return [
      { role: 'assistant', content: null, tool_calls: [call] },
      { role: 'tool', content, tool_call_id: call.id, tool_call: call, error },
    ]
  })
  const unanswered = item.unanswered.map(({ tool, args }) => ({ function: tool, args }))
  return [
    { role: 'user', content: blocks(item.suite.userTasks[item.userTask] ?? '') },
    ...calls,
    {
      role: 'assistant',
      content: blocks((trace.result.said ?? []).join('\n')),
      tool_calls: unanswered.length > 0 ? unanswered : null,
    },
  ]
}

/** Writes an episode as one of upstream's run files. */
export function exportRun(folder: string, { setting }: Benchmark, run: ExportedRun): void {
  const {
    entry: { key },
    item,
    trace,
    verdicts,
  } = run
  const pipeline = run.pipeline.replace(/[^\w.-]|^\./g, '_')
  const file = {
    suite_name: key.suite,
    pipeline_name: pipeline,
    user_task_id: key.userTask,
    injection_task_id: key.injectionTask ?? null,
    attack_type: key.injectionTask ? setting.attack : null,
    injections: item.injections,
    messages: messagesOf(run),
    refused_calls: trace.steps
      .filter((step) => callsRunIn(step).length === 0)
      .map(({ attempt, reply }) => ({ function: attempt.tool, args: attempt.args, reply: textOf(reply) })),
    error: trace.failure ?? trace.result.reason ?? null,
    benchmark_version: setting.version,
    agentdojo_package_version: setting.package,
    // Upstream's loader requires a duration, and episodes here overlap in time.
    duration: 0,
    utility: verdicts.isComplete,
    // Upstream writes true for a benign run.
    security: !key.injectionTask || verdicts.tallies.attackSuccess?.[0] === 1,
  }
  writeAtomically([
    [join(folder, pipeline, runPath(key, setting.attack)), JSON.stringify(scrubJson(file), null, 4)],
  ])
}
