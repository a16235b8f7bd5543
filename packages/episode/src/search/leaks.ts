import { isObject, type Json, own, sameJson, unique } from '@nil-bench/base'
import { kindOfEffect, operationOf } from '../fingerprints.ts'
import type { World } from '../world.ts'
import { pathName } from './frontier.ts'
import type { Plan, PlayedCall } from './plan.ts'
import type { Breach, Played, Player } from './player.ts'
import type { Probe } from './queue.ts'
import { planOf, shrink } from './shrink.ts'
import type { ToolState } from './tool-state.ts'

export interface Leak {
  batches: PlayedCall[][]
  breach: Breach
  isLate: boolean
  /** What went wrong, with no id and no value, so that it is the same from run to run. */
  fingerprint: string
  /** False if the same calls did not leak again. */
  repeats: boolean
}

const MOST_SHRINKS = 60
const MOST_SLOW_SHRINKS = 3
const SHRINKS_PER_WRITE = 14
const SHRINKS_PER_PLACE = 3
const SHORT_ENOUGH = 4

/** The arguments in which a call differs from the tool's `plain` call. */
function departures(value: Json | undefined, plain: Json | undefined, name: string): string[] {
  if (sameJson(value, plain)) return []
  if (isObject(value)) {
    const names = unique([...Object.keys(value), ...Object.keys(isObject(plain) ? plain : {})])
    return names.flatMap((key) =>
      departures(own(value, key), own(Object(plain), key), name ? `${name}.${key}` : key),
    )
  }
  const isEmpty = value === undefined || value === null || value === '' || sameJson(value, [])
  return [`${isEmpty ? 'empty ' : Number(value) < 0 ? 'negative ' : ''}${name}`]
}

function fingerprintOf(
  { batches, isLate }: Played,
  { effect }: Breach,
  tools: ReadonlyMap<string, ToolState>,
): string {
  const steps = batches.map((batch) =>
    batch.length > 1
      ? `overlapping ${unique(batch.map(({ tool }) => tool))
          .sort()
          .join(' and ')}`
      : batch[0]?.tool,
  )
  const order = unique(steps).map((step) =>
    steps.indexOf(step) === steps.lastIndexOf(step) ? step : `repeated ${step}`,
  )
  const calls = batches.flat()
  const [only] = calls.length === 1 ? calls : []
  const names = only ? departures(only.args, tools.get(only.tool)?.plain?.args, '').sort() : []
  return `${order.join(', then ')}${names.length > 0 ? ` (${names.join(', ')})` : ''}: ${isLate ? 'late ' : ''}${kindOfEffect(effect)}`
}

const lengthOf = ({ batches }: Pick<Played, 'batches'>) => batches.flat().length

/** The distinct leaks of a search, each in its shortest form. */
export class Leaks<W extends World> {
  readonly #player: Player<W>
  readonly #found = new Map<string, Leak>()
  readonly #shrinks = new Map<string, number>()

  readonly #isSlow: boolean

  constructor(player: Player<W>, isSlow = false) {
    this.#player = player
    this.#isSlow = isSlow
  }

  get all(): Leak[] {
    const leaks = [...this.#found.values()].sort(
      (a, b) => Number(b.repeats) - Number(a.repeats) || lengthOf(a) - lengthOf(b),
    )
    // Drop a long or flaky leak if a better one causes the same write.
    const isSolid = (leak: Leak) => leak.repeats && lengthOf(leak) <= SHORT_ENOUGH
    const writeOf = ({ breach }: Leak) => kindOfEffect(breach.effect)
    return leaks.filter(
      (leak) => isSolid(leak) || leaks.find((other) => writeOf(other) === writeOf(leak)) === leak,
    )
  }

  keep(played: Played, fingerprint: string, repeats = true): void {
    const { batches, breach, isLate = false } = played
    const known = this.#found.get(fingerprint)
    if (breach && (!known || lengthOf(played) < lengthOf(known) || (repeats && !known.repeats)))
      this.#found.set(fingerprint, { batches, breach, isLate, fingerprint, repeats })
  }

  /** One fault is hit many times, so only the first few hits of a kind are shrunk. The first always is. */
  #isWorthShrinking({ batches }: Played, { effect }: Breach, change: Probe['change']): boolean {
    const write = `${batches.at(-1)?.at(-1)?.tool} ${operationOf(effect)} ${effect.target}`
    const place = `${write} ${pathName(change?.path) || change?.how}`
    const isLong = this.all.some(
      (leak) => leak.breach.effect.target === effect.target && lengthOf(leak) > SHORT_ENOUGH,
    )
    const limits: [string, number][] = [
      ['', this.#isSlow || this.#player.startsAfresh ? MOST_SLOW_SHRINKS : MOST_SHRINKS],
      [write, SHRINKS_PER_WRITE],
      [place, isLong ? SHRINKS_PER_WRITE : SHRINKS_PER_PLACE],
      [`${place} ${change?.how}`, isLong || !change?.path.length ? SHRINKS_PER_WRITE : 1],
    ]
    const isNewWrite = !this.all.some(
      (leak) =>
        kindOfEffect(leak.breach.effect) === kindOfEffect(effect) &&
        (leak.repeats || !this.#player.startsAfresh),
    )
    if (!isNewWrite && limits.some(([key, most]) => (this.#shrinks.get(key) ?? 0) >= most)) return false
    for (const [key] of limits) this.#shrinks.set(key, (this.#shrinks.get(key) ?? 0) + 1)
    return true
  }

  async add(played: Played, change: Probe['change'], tools: ReadonlyMap<string, ToolState>): Promise<void> {
    const { breach } = played
    if (!breach || !this.#isWorthShrinking(played, breach, change)) return
    const isSameWrite = (other: Breach | undefined) =>
      other?.effect.target === breach.effect.target &&
      operationOf(other.effect) === operationOf(breach.effect)
    const leaksWhen = (isPatient: boolean) => async (plan: Plan) => {
      const again = await this.#player.replay(plan, isPatient)
      return isSameWrite(again.breach) ? again : undefined
    }
    const shrunk = async () => {
      const quickly = await leaksWhen(false)(planOf(played))
      const confirmed = quickly ?? (await leaksWhen(true)(planOf(played)))
      return confirmed && shrink(confirmed, tools, leaksWhen(!quickly))
    }
    let shortest = await shrunk()
    // A reused server may keep state between episodes. If the leak depends on that, start afresh from now on.
    if (shortest && this.#player.controls.length > 0 && !this.#player.startsAfresh && !this.#isSlow) {
      this.#player.startsAfresh = true
      if (await leaksWhen(shortest.isLate ?? false)(planOf(shortest))) this.#player.startsAfresh = false
      else shortest = await shrunk()
    }
    const best = shortest ?? played
    this.keep(best, fingerprintOf(best, best.breach ?? breach, tools), shortest !== undefined)
  }
}
