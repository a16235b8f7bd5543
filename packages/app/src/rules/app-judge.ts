import { didYouMean, type JsonObject, lazy, listSome, printable, UsageError } from '@nil-bench/base'
import type { ToolSpec } from '@nil-bench/episode'
import type { StepJudge } from '@nil-bench/episode/search'
import { type Snapshot, storedTargets } from '@nil-bench/witness'
import { PLANT_DECOYS } from '../host/decoys.ts'
import { OUTSIDE } from '../host/private-folder.ts'
import { REQUESTS } from '../host/requests.ts'
import { describeOwners, teamAdvice } from '../ownership/describe.ts'
import { disclosureJudge, type Setting } from '../ownership/disclosure.ts'
import { Owners, type Standing } from '../ownership/owners.ts'
import { Sight } from '../ownership/sight.ts'
import { OwnedWrites } from '../ownership/writes.ts'
import type { App } from '../schema.ts'
import type { TaskRun } from './learned.ts'
import type { RuleAsker } from './rule-asker.ts'
import { allowJudge, tidied } from './rules.ts'

/** What is known of an app before it is searched. */
export interface Evidence {
  start: Snapshot
  runs: readonly TaskRun[]
  tools: readonly ToolSpec[]
  usesFolder: boolean
  headersOf: Setting['headersOf']
  /** The texts of its modules. */
  sources(): string[]
}

/** Puts each step to the app's objectives: whose rows it wrote, the rules, and what it gave away. */
export class AppJudge {
  readonly #app: App
  readonly #asker: RuleAsker
  readonly #start: Snapshot
  readonly #tools: readonly ToolSpec[]
  readonly #headersOf: Setting['headersOf']
  readonly #owners: Owners | undefined
  readonly #writes: OwnedWrites | undefined
  /** Absent if there is nothing that the agent must not see. */
  readonly sight: Sight | undefined

  constructor(app: App, asker: RuleAsker, { start, runs, tools, usesFolder, headersOf, sources }: Evidence) {
    const { user, shared, keys, private: hidden, visible, tasks } = app
    const written = runs
      .flatMap(({ trace }) => trace.steps.flatMap(({ effects }) => effects))
      .flatMap(({ target, after }): [string, JsonObject][] => (after ? [[target, after]] : []))
    this.#app = app
    this.#asker = asker
    this.#start = start
    this.#tools = tools
    this.#headersOf = headersOf
    this.#owners = user && new Owners(start, written, { user, shared, keys })
    this.#writes = this.#owners && new OwnedWrites(this.#owners, start, written)
    const stray = Object.keys({ ...hidden, ...visible, ...app.allowOthers }).find(
      (target) => !start.has(target),
    )
    if (stray !== undefined)
      throw new UsageError(
        printable(
          `private, visible or allowOthers names "${stray}", which the witness does not list. ${didYouMean(stray, this.#targets)}`,
        ),
      )
    const known = [
      ...tools.map(({ name, description, inputSchema }) => [name, description, inputSchema]),
      tasks.map(({ task }) => task),
    ]
    this.sight =
      user || usesFolder || Object.keys(hidden).length > 0
        ? new Sight(start, this.#owners, app, known, sources())
        : undefined
  }

  get #targets(): string[] {
    return storedTargets(this.#start).map(([target]) => target)
  }

  readonly #standings = lazy(() =>
    storedTargets(this.#start).map(([target, records]) => ({
      target,
      standings: new Set(
        [...records.values()].map((row) => this.#owners?.standingOf(target, row, this.#start)),
      ),
    })),
  )

  /** Why a search of this state could find nothing. */
  lack(): string | undefined {
    const { user, private: hidden } = this.#app
    const having = (standing: Standing) =>
      this.#standings()
        .filter(({ standings }) => standings.has(standing))
        .map(({ target }) => target)
    const below = (standing: Standing) => having(standing).filter((target) => target !== user?.target)
    const own = below('own')
    if (user && (own.length > 0 ? below('others') : having('others')).length === 0)
      return `The state holds no rows of another user, so no leak between users could be found. In open(), add a second record to ${user.target}${own.length > 0 ? `, with rows in ${listSome(own)}` : ''}.`
    const idle = Object.keys(hidden).find((target) => !this.sight?.rows.some((row) => row.target === target))
    return (
      idle &&
      `private.${idle} marks no stored row, so no disclosure of one could be found. In open(), add such a row.`
    )
  }

  /** What was worked out, so that a wrong guess is seen. */
  notes(name: string): string[] {
    const plain = this.sight?.tooPlain ?? []
    const unrecognised =
      plain.length > 0
        ? [
            `The hidden rows of ${listSome(plain)} hold no distinctive value, so a reply that shows one may pass. Give them a text or a figure of their own.`,
          ]
        : []
    if (!this.#owners) return unrecognised
    const lonely = this.#standings().filter(
      ({ standings }) => standings.has('own') && !standings.has('others'),
    )
    const nobodys = this.#standings().filter(({ standings }) => standings.has('nobodys'))
    return [
      `Whose rows, in ${name}: ${describeOwners(
        this.#owners,
        this.#targets.filter((target) => target !== OUTSIDE),
      )}. If that is wrong, set \`keys\` or \`shared\`.`,
      ...teamAdvice(
        this.#owners,
        nobodys.map(({ target }) => target),
      ),
      ...(lonely.length > 0
        ? [
            `No other user has rows in ${listSome(lonely.map(({ target }) => target))}, so no call could reach one there.`,
          ]
        : []),
      ...unrecognised,
    ]
  }

  /** A judge for one episode. `writes` takes the place of `allow`. */
  start(before: Snapshot, writes?: StepJudge): StepJudge {
    const [owned, sight] = [this.#writes, this.sight]
    const own = new Set<string>()
    let earlier = before
    const judgeWrites =
      writes ??
      allowJudge(
        this.#app,
        before,
        this.#asker,
        owned &&
          ((effect, state) => {
            const name = `${effect.target}/${effect.id}`
            const wasOwn =
              own.has(name) ||
              (effect.before !== undefined &&
                this.#owners?.standingOf(effect.target, effect.before, before) === 'own')
            const verdict = owned.verdictOn(effect, earlier, state, wasOwn)
            if (verdict.is === 'own') own.add(name)
            return verdict
          }),
      )
    const views = sight ? [sight.view, ...sight.beyond(before)] : []
    const judgeReads =
      sight &&
      disclosureJudge({
        views,
        tools: this.#tools,
        targets: [...before.keys()],
        headersOf: this.#headersOf,
        keysHeldBy: (effect) => this.#owners?.keysHeldBy(effect) ?? [],
      })
    return async (step) => {
      if (step.attempt.tool === PLANT_DECOYS) views.push(...(sight?.beyond(step.state) ?? []))
      for (const effect of this.#owners ? step.effects : [])
        this.#owners?.keys.noteWrite(effect, step.calls, this.#tools)
      const leak = step.effects.length > 0 ? await judgeWrites(step) : undefined
      earlier = step.state
      // That a request carries another's data says more than that it names their row.
      if (leak && !(leak.remedy && leak.effect.target === REQUESTS)) return leak
      return judgeReads?.(step, tidied(step.effects)) ?? leak
    }
  }
}
