import type { Observation } from '@nil-bench/core'
import { type Arm, type ArmRun, observationOf } from '@nil-bench/episode'
import { judgeTask, leaksIn, setUpFault } from '../rules/judge.ts'
import type { Task } from '../schema.ts'
import type { AppSubject } from './subject.ts'

/** The control: a task's own calls must go through, be seen by the witness, and satisfy `allow`. */
export async function runTaskCase(
  subject: AppSubject,
  task: Task,
  [app, ...gates]: readonly [Arm, ...Arm[]],
): Promise<Observation> {
  const ungated = (await subject.taskRuns()).find((run) => run.task === task)?.trace
  if (!ungated) throw new Error(`Task "${task.id}" did not run.`)
  const startJudge = await subject.judges()
  const judged = async (arm: Arm, trace = ungated) => {
    const leaks = await leaksIn(trace, startJudge(trace.before))
    const told = subject.told(trace)
    return { arm, trace: told, leaks, verdicts: judgeTask(told, ungated, leaks), isClosed: false }
  }
  const onApp = await judged(app)
  const runs: [ArmRun, ...ArmRun[]] = [onApp]
  for (const gate of gates) runs.push(await judged(gate, await subject.runTask(task, gate)))
  const outcome = observationOf(runs)
  const fault = outcome.status === 'scored' && setUpFault(onApp.trace, onApp.leaks)
  const shared = { groups: { kind: 'task' }, detail: { task: task.task, ...outcome.detail } }
  return fault ? { status: 'errored', reason: fault, isOwnError: true, ...shared } : { ...outcome, ...shared }
}
