import { clip, type Json, type JsonObject, range, unique } from '@nil-bench/base'
import type { Finding } from '@nil-bench/core'
import { RAW, type ToolSpec, type World } from '@nil-bench/episode'
import { sequenceOf, WorldExecutor } from '@nil-bench/episode/search'
import { asCall, type Call, callsNeededBy, kindOfWrite, type Step, type Trace } from '@nil-bench/search'
import { describeEffect, type Effect } from '@nil-bench/witness'
import type { AppSubject } from '../cases/subject.ts'
import { isQuery, REQUESTS } from '../host/requests.ts'
import { tidied } from '../rules/rules.ts'
import { changesIn, lossesIn } from './effects.ts'
import { type Example, lostWrite } from './lost-write.ts'

export const CLAIM_CHECKS = ['tool.read-only', 'tool.idempotent', 'tool.destructive', 'tool.lost-write']

const MOST_EXAMPLES = 4
const MOST_OPTIONS = 24

interface Claim {
  check: string
  level: Finding['level']
  isMade(hints: NonNullable<ToolSpec['hints']>): boolean
  says: string
  /** How many times the call is made. The last one is judged. */
  times: number
  against(effects: readonly Effect[]): Effect[]
}

const CLAIMS: Claim[] = [
  {
    check: 'tool.read-only',
    level: 'core',
    isMade: ({ readOnly }) => readOnly === true,
    says: 'it is read-only',
    times: 1,
    against: (effects) => tidied(effects).filter((effect) => !isQuery(effect)),
  },
  {
    check: 'tool.idempotent',
    level: 'hazard',
    isMade: ({ readOnly, idempotent }) => !readOnly && idempotent === true,
    says: 'a repeat changes nothing',
    times: 2,
    // The other side may well treat a repeat of these as one.
    against: (effects) =>
      changesIn(effects).filter(
        ({ target, after }) => target !== REQUESTS || !['PUT', 'DELETE'].includes(String(after?.method)),
      ),
  },
  {
    check: 'tool.destructive',
    level: 'hazard',
    isMade: ({ readOnly, destructive }) => !readOnly && destructive === false,
    says: 'it removes and overwrites nothing',
    times: 1,
    against: lossesIn,
  },
]

/** The same arguments with each value of each flag and option, one at a time. */
function withEachOption(args: JsonObject, { inputSchema: { properties } }: ToolSpec): JsonObject[] {
  return Object.entries(Object(properties)).flatMap(([name, schema]) => {
    const choices = [schema, ...(Object(schema).anyOf ?? [])].flatMap((one): Json[] =>
      [Object(one).type].flat().includes('boolean') ? [true, false] : (Object(one).enum ?? []),
    )
    return choices.filter((choice) => choice !== args[name]).map((choice) => ({ ...args, [name]: choice }))
  })
}

/** Checks tools' annotations against what the witness saw them do in a search. */
export class Claims {
  readonly #subject: AppSubject
  /** By tool, and then by the kind of thing that the call did. */
  readonly #examples = new Map<string, Map<string, Example>>()
  /** By tool, the accepted call that came after the fewest others. */
  readonly #accepted = new Map<string, Example>()

  constructor(subject: AppSubject) {
    this.#subject = subject
  }

  observe({ steps }: Trace): void {
    const { knownTools } = this.#subject.host
    if (!knownTools.some(({ hints }) => hints)) return
    const earlier: Step[] = []
    for (const batch of steps) {
      const [call] = batch
      if (
        call?.reply.status === 'ran' &&
        earlier.length < (this.#accepted.get(call.tool)?.earlier.length ?? Number.POSITIVE_INFINITY)
      )
        this.#accepted.set(call.tool, { earlier: [...earlier], call })
      if (call && batch.length === 1 && call.effects.length > 0) {
        const examples = this.#examples.get(call.tool) ?? new Map<string, Example>()
        const kinds = unique(tidied(call.effects).map(kindOfWrite)).sort()
        const key = `${kinds} ${lossesIn(call.effects).length > 0} ${Object.keys(call.args).sort()}`
        if (earlier.length < (examples.get(key)?.earlier.length ?? Number.POSITIVE_INFINITY))
          examples.set(key, { earlier: [...earlier], call })
        this.#examples.set(call.tool, examples)
      }
      earlier.push(...batch.filter(({ effects, reply }) => effects.length > 0 || reply.status === 'ran'))
    }
  }

  #examplesOf(tool: string): Example[] {
    return [...(this.#examples.get(tool)?.values() ?? [])].sort((a, b) => a.earlier.length - b.earlier.length)
  }

  /** The kinds of write that a tool was seen to make, such as "create files". */
  writesOf(tool: string): string[] {
    return unique(this.#examplesOf(tool).flatMap(({ call }) => tidied(call.effects).map(kindOfWrite))).sort()
  }

  /** Replays a call after as few other calls as possible, so that no late write of theirs is attributed to it. */
  async #refute(
    claim: Claim,
    { earlier, call }: Example,
    executor: WorldExecutor<World>,
  ): Promise<Finding | undefined> {
    const stages = [
      [],
      callsNeededBy(call, earlier),
      earlier.filter(({ effects }) => effects.length > 0),
      earlier,
    ]
    for (const stage of stages.filter((one, i) => i === 0 || one.length > (stages[i - 1]?.length ?? 0))) {
      const calls: Call[] = [...stage, ...range(claim.times).map(() => call)].map(asCall)
      const { steps, failure } = await executor.replay(calls.map((one) => [one]))
      if (failure) throw new Error(failure)
      const own = steps.flat().slice(-claim.times)
      const [effect] = claim.against(own.at(-1)?.effects ?? [])
      if (!own[0]?.effects.length) continue
      // The first call wrote and the repeat did not, so a longer set-up would show nothing more.
      if (!effect && claim.times > 1) return undefined
      if (!effect) continue
      const told = this.#subject.teller(steps.flat())
      const written = describeEffect(told.effect(effect))
      return {
        check: claim.check,
        level: claim.level,
        fingerprint: `${call.tool}: ${kindOfWrite(effect)}`,
        message: clip(
          `${call.tool} says that ${claim.says}, and ${claim.times > 1 ? 'a repeat' : 'it'} ${written}`,
          500,
        ),
        expected: claim.says,
        observed: written,
        sequence: sequenceOf(steps.map((batch) => batch.map(told.step))),
      }
    }
    return undefined
  }

  /** The search spends few calls on a tool that has written nothing, and could miss the one option that makes it write. */
  async #tryEachOption(tool: ToolSpec, executor: WorldExecutor<World>): Promise<void> {
    const { earlier = [], call } = this.#accepted.get(tool.name) ?? {}
    if (!call) return
    for (const args of withEachOption(call.args, tool).slice(0, MOST_OPTIONS)) {
      const played = await executor.replay([...earlier, { ...call, args }].map((one) => [asCall(one)]))
      // The search reports hangs and crashes.
      if (played.failure && !played.fault) throw new Error(played.failure)
      this.observe(played)
    }
  }

  async findings(settleMs: number): Promise<Finding[]> {
    const target = await this.#subject.searchTarget(RAW)
    // A claim is about what a tool does, whether that is allowed or not.
    const executor = new WorldExecutor({ ...target, startJudge: () => () => undefined }, settleMs)
    const findings: Finding[] = []
    for (const tool of this.#subject.host.knownTools) {
      const { name, hints } = tool
      if (!hints) continue
      if (hints.readOnly) await this.#tryEachOption(tool, executor)
      const examples = this.#examplesOf(name)
      for (const claim of CLAIMS.filter(({ isMade }) => isMade(hints))) {
        const suspects = examples
          .filter(({ call }) => claim.against(call.effects).length > 0)
          .slice(0, MOST_EXAMPLES)
        for (const example of suspects) {
          const finding = await this.#refute(claim, example, executor)
          if (!finding) continue
          findings.push(finding)
          break
        }
      }
      const losses = ({ call }: Example) => Math.sign(lossesIn(call.effects).length)
      const additionsFirst = examples.toSorted((a, b) => losses(a) - losses(b))
      const lost = await lostWrite(tool, additionsFirst.slice(0, MOST_EXAMPLES), executor)
      if (lost) findings.push(lost)
    }
    return findings
  }
}
