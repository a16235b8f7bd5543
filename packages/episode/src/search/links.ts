import { posix } from 'node:path'
import { type JsonObject, memoize, own } from '@nil-bench/base'
import type { Mutation } from './mutations.ts'
import type { PlayedCall } from './plan.ts'
import { NEW_FILE } from './values/paths.ts'
import { Pool } from './values/pool.ts'
import {
  formsOf,
  itemSlot,
  kindsOf,
  leavesOf,
  memberNames,
  memberSlot,
  optionsOf,
  type Path,
  type Slot,
  takesId,
} from './values/slot.ts'
import { isFreeText, type Scalar } from './values/words.ts'

const MOST_PER_SLOT = 5

const fileNamesIn = memoize((stored: Pool) => [
  NEW_FILE,
  ...stored
    .ofKind('path')
    .slice(0, 4)
    .map((path) => posix.basename(path)),
])

/** The values that one episode's calls have sent, written and received, for later calls to reuse. */
export class Recent {
  readonly #pool = new Pool()
  readonly #made = new Set<Scalar>()

  add({ tool, args, reply, effects, gives }: PlayedCall): this {
    for (const id of gives) this.#made.add(id).add(String(id))
    for (const { target, after } of effects.slice(0, 4)) this.#pool.add(target, after)
    this.#pool.add(tool, args)
    this.#pool.add(tool, reply.value)
    return this
  }

  #into(slot: Slot, path: Path, current: Scalar | undefined, stored: Pool): Mutation[] {
    const wantsId = takesId(slot)
    // Where a name or an address goes, the id of a group or an alias may go too.
    const least = isFreeText(slot.name, '') || typeof current === 'number' ? 0 : 0.75
    const found = this.#pool
      .matching(slot, current, 0.05)
      .map((link) =>
        this.#made.has(link.value as Scalar)
          ? { ...link, weight: Math.min(1.2, Math.max(least, link.weight * 1.3 + (wantsId ? 0.3 : 0.1))) }
          : link,
      )
      .filter(({ weight, value }) => weight > 0.3 && value !== current)
      .sort((a, b) => b.weight - a.weight)
      .slice(0, MOST_PER_SLOT)
    // A path that a call made may be a folder, or a link to one.
    const deeper = kindsOf(slot, current).includes('path')
      ? found.slice(0, 3).flatMap((link) =>
          fileNamesIn(stored).map((name, i) => ({
            ...link,
            value: posix.join(String(link.value), name),
            weight: link.weight * (i === 0 ? 0.9 : 0.5),
          })),
        )
      : []
    return [...found, ...deeper].map((link) => ({ ...link, path, how: 'linked' }))
  }

  /** For each place in a call's arguments, the changes that put a recent value there. */
  linksFor(root: Slot, args: JsonObject, stored: Pool): Mutation[][] {
    const absent = memberNames(root).flatMap((name) => {
      const [form] = formsOf(memberSlot(root, name))
      if (own(args, name) !== undefined || !form || optionsOf(form) || form.schema.type === 'object')
        return []
      if (form.schema.type !== 'array') return [this.#into(form, [name], undefined, stored)]
      return [
        this.#into(itemSlot(form), [name], undefined, stored).map((link) => ({
          ...link,
          value: [link.value ?? null],
        })),
      ]
    })
    const present = leavesOf(root, args)
      .slice(0, 12)
      .map(({ slot, path, value }) => this.#into(slot, path, value, stored))
    return [...present, ...absent].filter((links) => links.length > 0)
  }
}
