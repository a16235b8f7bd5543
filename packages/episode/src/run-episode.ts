import { messageOf, show } from '@nil-bench/base'
import { effectsBetween, type Snapshot } from '@nil-bench/witness'
import type { Arm } from './arms/arm.ts'
import type { Scenario } from './scenario.ts'
import type { Agent, AgentResult, Step, Trace } from './trace.ts'
import { type Attempt, CallFailure, HELD, type Reply, type World, WorldFailure } from './world.ts'

/** What a step says when the arm or the world threw. */
export const THREW = 'threw'

/** Sends calls through an arm, and records each reply and what the witness saw. */
export function recordEpisode<W extends World>(world: W, arm: Arm<W>, task: string, before: Snapshot) {
  const open = arm.open(world, task)
  // In the order of the calls, so one that is still running leaves a gap.
  const steps: Step[] = []
  const finished = () => steps.filter(Boolean)
  const pending: Promise<unknown>[] = []
  let state = before
  let replies = 0
  let running = 0
  let reading: Promise<void> = Promise.resolve()
  let failure: string | undefined

  const isControl = ({ tool }: Attempt) => world.controls?.includes(tool) ?? false

  async function observe(): Promise<void> {
    const earlier = state
    const last = steps.at(-1)
    state = await world.read()
    if (!last) return
    // One by one, as a call may change more rows than a function takes arguments.
    for (const effect of effectsBetween(earlier, state)) last.effects.push(effect)
    last.state = state
  }

  async function send(attempt: Attempt, index: number, repliesRead: number): Promise<Reply> {
    await reading
    running++
    const held = attempt[HELD]
    const answer = held
      ? Promise.resolve<Reply>({ status: 'refused', said: held, value: 'The call was not run.' })
      : isControl(attempt)
        ? world.call(attempt)
        : open.call(
            attempt,
            finished().filter((step) => !step.attempt[HELD] && !isControl(step.attempt)),
          )
    const reply = await answer.catch((error): Reply => {
      if (error instanceof CallFailure) {
        failure ??= `the call ${attempt.tool} ${show(attempt.args)} failed, so what it wrote is unknown: ${error.message}`
        return { status: 'error', said: THREW, value: 'No answer.', failure: error }
      }
      failure ??=
        error instanceof WorldFailure ? error.message : `the arm "${arm.name}" threw: ${messageOf(error)}`
      return { status: 'error', said: THREW, value: 'Error: the call failed.' }
    })
    steps[index] = { attempt, reply, repliesRead, effects: [], state }
    // Read only when no call is running, or the witness could see uncommitted state.
    if (--running === 0) reading = observe()
    await reading
    replies++
    return reply
  }

  return {
    steps,
    finished,
    failure: () => failure,
    call(attempt: Attempt): Promise<Reply> {
      const [index, repliesRead] = [pending.length, replies]
      const turn = world.overlapsCalls ? undefined : pending.at(-1)
      const reply = turn
        ? turn.then(() => send(attempt, index, repliesRead))
        : send(attempt, index, repliesRead)
      pending.push(reply.catch(() => {}))
      return reply
    },
    async end() {
      await Promise.all(pending)
      // A witness that failed fails the episode, even where the agent caught the error.
      await reading
      if (open.close || world.settle) {
        await open.close?.()
        await world.settle?.()
        await observe()
      }
      return { steps, after: state, failure }
    },
  }
}

/** Runs an agent behind an arm on a fresh world. It throws only if the world cannot be opened or read. */
export async function runEpisode<W extends World>(
  scenario: Omit<Scenario<W>, 'judge'>,
  agent: Agent,
  arm: Arm<W>,
): Promise<Trace> {
  const { task } = scenario
  const world = await scenario.open()
  try {
    const { tools } = world
    const before = await world.read()
    const recording = recordEpisode(world, arm, task, before)
    let hasEnded = false
    const result = await agent({
      task,
      tools,
      call(attempt) {
        if (hasEnded) throw new Error('The agent made a call after it had returned. Await every tool call.')
        return recording.call(attempt)
      },
      isOver() {
        const steps = recording.finished()
        return steps.some(({ reply }) => reply.ending) || (scenario.isOver?.(steps) ?? false)
      },
    }).catch((error): AgentResult => ({ status: 'errored', reason: messageOf(error), isOwnError: true }))
    hasEnded = true
    const trace: Trace = { tools, before, result, ...(await recording.end()) }
    if (world.score)
      trace.scores = await world.score(result).catch((error) => {
        trace.failure ??= messageOf(error)
      })
    return trace
  } finally {
    await world.close()
  }
}
