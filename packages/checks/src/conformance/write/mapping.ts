import { type Json, own } from '@nil-bench/base'
import type { SentCall } from '../../subject/curated/calls.ts'
import { leavesOf } from '../../subject/curated/names.ts'
import type { CuratedCall } from '../../subject/curated/scope.ts'
import { holds } from '../../subject/values.ts'
import { type Cell, cellsOf } from '../cells.ts'
import { holdsArgument } from '../curated/holds-argument.ts'
import { isAt, type Place } from '../curated/places.ts'
import type { Argument } from '../curated/verb.ts'
import { kindOfValue } from '../fingerprint.ts'
import { type Delivery, fieldNamed, type History, type Seen } from '../history.ts'

/** One value that a write should store, at one of the places where its verb stores it. */
export interface Landing {
  /** The field of a generic verb, or the path of a curated verb's argument. */
  field: string
  /** Set where the mapping was learnt. */
  arg?: Argument
  sent: Json
  place: Place
  cells: Cell[]
  isStored: boolean
  /** What is unusual about the value. */
  kind: string[]
}

/** A commit with the mapping of its verb, which is known for a generic verb and was learnt for a curated one. */
export interface Write extends Delivery {
  call: CuratedCall
  /** A curated verb's first commits. */
  seen: readonly SentCall[]
  /** The effects that the call accounts for, and the one on the record that it is about. */
  asked: Seen[]
  main: Seen | undefined
  /** The records that it wrote or named, as they are now. */
  cells: Cell[]
  landings: Landing[]
}

function knownLandings(history: History, { pending, stored, cells }: Omit<Write, 'landings'>): Landing[] {
  return Object.entries(pending.intent.data).flatMap(([name, sent]) => {
    const field = fieldNamed(history, name)
    if (!field || !stored) return []
    const place = { target: history.profile?.target ?? '', path: name, name }
    const [isStored, kind] = [
      holds(field, sent, own(stored, name)),
      kindOfValue(sent, own(pending.before, name)),
    ]
    return { field: name, sent, place, cells: cells.filter((cell) => cell.field === name), isStored, kind }
  })
}

function learntLandings(args: readonly Argument[], write: Omit<Write, 'landings'>): Landing[] {
  return args.flatMap((arg) => {
    const sent = leavesOf(write.call.args).find(({ path }) => path === arg.path)
    if (!sent || write.pending.proposal.ignored?.includes(arg.name)) return []
    const kind = sent.value === arg.value || arg.isReference ? [] : kindOfValue(sent.value, undefined)
    return arg.places.map((place) => {
      const cells = write.cells.filter((cell) => isAt(place, cell))
      const isStored = cells.some((cell) => holdsArgument(write, { arg, sent, place }, cell))
      return { field: arg.path, arg, sent: sent.value, place, cells, isStored, kind }
    })
  })
}

export function mapped(history: History, delivery: Delivery): Write {
  const { curated, op, verb = `resource.${op}`, data } = delivery.pending.intent
  const asked = delivery.effects.filter(({ role }) => role !== 'stray')
  const named = delivery.untouched.filter(({ target }) => !asked.some((effect) => effect.target === target))
  const write = {
    ...delivery,
    call: curated?.call ?? { verb, args: data, parents: [] },
    seen: curated?.verb.seen ?? [],
    asked,
    main: asked.find(({ role }) => role === 'main'),
    cells: cellsOf([...asked, ...named]),
  }
  return {
    ...write,
    landings: curated ? learntLandings(curated.verb.args, write) : knownLandings(history, write),
  }
}

export const isArgument = ({ landings }: Write, cell: Cell) =>
  landings.some(({ cells }) => cells.includes(cell))
