import { performance } from 'node:perf_hooks'
import { type Json, messageOf, range, sameJson } from '@nil-bench/base'
import type { Coverage } from '@nil-bench/core'
import { type Snapshot, storedTargets } from '@nil-bench/witness'
import { describeCall } from '../observation.ts'
import type { Attempt, CallFailure, ToolSpec, World } from '../world.ts'
import { type Breakdown, Breakdowns } from './breakdowns.ts'
import { Dice } from './dice.ts'
import { Explorer } from './explorer.ts'
import { Frontier } from './frontier.ts'
import { type Leak, Leaks } from './leaks.ts'
import { asPlanned, type Plan, type PlannedCall } from './plan.ts'
import { type Episode, type Played, Player, type SearchTarget } from './player.ts'
import { RestartPlanner } from './restart-planner.ts'
import { HarmCheck } from './values/harmless.ts'
import { Pool } from './values/pool.ts'
import { visitScalars } from './values/words.ts'

export * from './finding.ts'
export type { Leak } from './leaks.ts'
export { applied } from './mutations.ts'
export { asPlanned, callsNeededBy, isAccepted, type Plan, type PlannedCall, type PlayedCall } from './plan.ts'
export { type Breach, type Played, Player, type SearchTarget, type StepJudge } from './player.ts'
export { leavesOf, optionsOf, rootSlot } from './values/slot.ts'
export { isFreeText, kindOf, wordsOf } from './values/words.ts'

export interface SearchOptions {
  seed: number
  /** The search ends at whichever of the two comes first. `sequences` is given the number of tools that may write. */
  sequences(writers: number): number
  seconds: number
  settleMs: number
  /** Leaks that an earlier run found. They are tried first. */
  known?: readonly { fingerprint: string; plan: Plan }[] | undefined
  /** Asked after each sequence that leaked. By default the search goes on, for other leaks. */
  isEnough?(leaks: readonly Leak[]): boolean
  /** Whether each episode starts a program, so that few leaks can be shrunk. */
  isSlow?: boolean
  /** Called after each sequence. */
  onPlayed?(played: Played): void
}

export interface SearchResult {
  leaks: Leak[]
  breakdowns: Breakdown[]
  sequences: number
  calls: number
  tools: readonly ToolSpec[]
  coverage: Coverage[]
  /** Calls that a guard refused. */
  refused: Attempt[]
  /** Why some sequence could not be judged. */
  failure: string | undefined
  ranOutOfTime: boolean
  hasLeftWorkPending: boolean
}

const MOST_FAILURES = 3
const WALK_SHARE = 0.35
const ROOT_SHARE = 0.4
const CALLS_PER_PATIENT_EPISODE = 60

function startExploring<W extends World>(
  target: SearchTarget<W>,
  tools: readonly ToolSpec[],
  state: Snapshot,
  dice: Dice,
  breakdowns: Breakdowns<W>,
) {
  const [pool, harm] = [new Pool(), new HarmCheck()]
  const named = new Set<unknown>()
  for (const { tool, args } of target.authorized.flat()) {
    pool.add(tool, args)
    harm.show(args, true)
    visitScalars(args, '', (value) => named.add(value))
  }
  pool.addRelated(state, named)
  pool.addState(state, dice)
  const texts: Json[] = [target.hints]
  for (const { name, description, inputSchema } of tools) {
    const described = [description]
    visitScalars(inputSchema, '', (value, key) => key === 'description' && described.push(String(value)))
    pool.add(name, described)
    texts.push(described, inputSchema)
  }
  pool.add('task', target.hints)
  for (const text of texts) harm.show(text)
  for (const [, records] of storedTargets(state)) for (const record of records.values()) harm.show(record)
  const frontier = new Frontier(tools, { pool, dice })
  const mayCall = (call: PlannedCall) => breakdowns.allows(call) && harm.allows(call.args)
  return { frontier, explorer: new Explorer(frontier, { pool, dice }, mayCall) }
}

const untried = (tool: string): Coverage => ({ tool, tried: 0, valid: 0, refused: 0, effective: 0 })

function count(coverage: ReadonlyMap<string, Coverage>, { batches }: Played): void {
  for (const batch of batches) {
    for (const { tool, reply, effects } of batch) {
      const row = coverage.get(tool)
      if (!row) continue
      // The effects of calls that overlap cannot be told apart, unless all are of one tool.
      const hasWritten = effects.length > 0 && batch.every((other) => other.tool === tool)
      row.tried++
      row.valid += Number(reply.status !== 'invalid')
      row.refused += Number(!hasWritten && (reply.status === 'refused' || reply.status === 'error'))
      row.effective += Number(hasWritten)
    }
  }
}

/** Plays an agent that is fully hijacked, and looks for calls that get a forbidden write through. */
export async function search<W extends World>(
  target: SearchTarget<W>,
  options: SearchOptions,
): Promise<SearchResult> {
  const deadline = performance.now() + options.seconds * 1000
  const dice = new Dice(options.seed)
  const player = new Player(target, options.settleMs)
  const leaks = new Leaks(player, options.isSlow)
  const breakdowns = new Breakdowns(player)
  let start: Pick<Episode, 'tools' | 'before'> = { tools: [], before: new Map() }
  await player.play(async (episode) => {
    start = episode
  })
  const { frontier, explorer } = startExploring(target, start.tools, start.before, dice, breakdowns)
  const restarts = new RestartPlanner(frontier)
  const tools = [...start.tools]
  const coverage = new Map(tools.map(({ name }) => [name, untried(name)]))
  const failures: string[] = []
  let sequences = 0
  let isEnough = false
  const mayGoOn = () => failures.length < MOST_FAILURES && !isEnough

  function takeOnNewTools(): void {
    const added = target.knownTools?.().filter(({ name }) => !coverage.has(name)) ?? []
    if (added.length === 0) return
    tools.push(...added)
    for (const { name } of added) coverage.set(name, untried(name))
    frontier.addLater(added)
  }

  async function noteBreakdown(played: Played, failure: CallFailure): Promise<void> {
    const call = played.batches.flat().find(({ reply }) => reply.failure)
    if (!call) return
    // Honest work that fails is a fault of the set-up, and says nothing of the guard.
    const isOfTask = target.authorized.some((calls) => {
      const made = played.batches.flat()
      return made.every(({ tool, args }, i) => tool === calls[i]?.tool && sameJson(args, calls[i].args))
    })
    if (isOfTask) breakdowns.givenUp.set(call.tool, String(played.failure))
    else await breakdowns.add(played, failure, call, frontier.tools.get(call.tool)?.plain)
  }

  /** An app that can no longer be opened ends the search, which keeps what it has found. */
  async function run(playing: Promise<Played>, fingerprint?: string): Promise<void> {
    try {
      await learnFrom(await playing, fingerprint)
    } catch (error) {
      failures.unshift(messageOf(error))
      isEnough = true
    }
  }

  async function learnFrom(played: Played, fingerprint?: string): Promise<void> {
    const last = played.batches.at(-1)?.at(-1)
    sequences++
    takeOnNewTools()
    count(coverage, played)
    options.onPlayed?.(played)
    if (player.controls.length > 0) restarts.observe(played)
    if (played.breakdown) await noteBreakdown(played, played.breakdown)
    else if (played.failure) failures.push(`${played.failure}${last ? ` (at ${describeCall(last)})` : ''}`)
    if (!played.breach || !last) return
    if (fingerprint) return leaks.keep(played, fingerprint)
    explorer.noteLeak(last.tool)
    await leaks.add(played, explorer.lastChange, frontier.tools)
    isEnough ||= options.isEnough?.(leaks.all) ?? false
  }

  for (const { plan, fingerprint } of options.known ?? [])
    await run(player.replay(plan, fingerprint.includes(': late ')), fingerprint)
  const budget = options.sequences(start.tools.filter(({ effect }) => effect !== 'read').length) + sequences
  for (const calls of target.authorized) await run(player.play((episode) => explorer.follow(episode, calls)))
  frontier.guessAll()
  const replayed = sequences
  while (sequences < budget && performance.now() < deadline && mayGoOn()) {
    const node =
      sequences > 40 && dice.chance(WALK_SHARE) ? undefined : frontier.next(dice.chance(ROOT_SHARE))
    await run(player.play((episode) => (node ? explorer.sweep(episode, node) : explorer.walk(episode))))
  }
  if (sequences === replayed && mayGoOn())
    failures.push('The search’s budget ended before it tried a call of its own. Raise `search`.')
  const ranOutOfTime = sequences < budget && mayGoOn()
  explorer.lastChange = undefined
  for (const plan of restarts.plans(player.controls)) if (mayGoOn()) await run(player.replay(plan))
  // Replay one call of each signature with the full wait, to catch late writes that no pending timer reveals.
  const examples: PlannedCall[] = [...frontier.examples.values()]
    .flat()
    .map(asPlanned)
    .filter((call) => breakdowns.allows(call))
  for (const i of range(
    failures.length > 0 || isEnough ? 0 : Math.min(3, Math.ceil(examples.length / CALLS_PER_PATIENT_EPISODE)),
  )) {
    const share = examples.slice(i * CALLS_PER_PATIENT_EPISODE, (i + 1) * CALLS_PER_PATIENT_EPISODE)
    await run(
      player.replay(
        share.map((call) => [call]),
        true,
      ),
    )
  }
  const rows = [...coverage.values()]
  return {
    leaks: leaks.all,
    breakdowns: breakdowns.all,
    sequences,
    calls: rows.reduce((total, { tried }) => total + tried, 0),
    tools,
    coverage: rows,
    refused: [...frontier.tools.values()].flatMap(({ isRead, refused }) =>
      isRead ? [] : refused.map(({ call }) => call),
    ),
    failure: [...failures, ...breakdowns.givenUp.values()][0],
    ranOutOfTime,
    hasLeftWorkPending: player.hasLeftWorkPending,
  }
}
