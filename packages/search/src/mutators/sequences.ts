import { type JsonObject, range, sameJson, uniqueBy } from '@nil-bench/base'
import type { Entry } from '../corpus.ts'
import { asCall, type Call, callsNeededBy, type Input, isAccepted } from '../input.ts'
import { interleaved } from '../random.ts'
import { MARKER } from '../values/guess.ts'
import { inside, NEW_FILE } from '../values/paths.ts'
import { isOpen } from '../values/places.ts'
import { kindsOf, takesId, valueAt, withValue } from '../values/slot.ts'
import { kindOf } from '../values/words.ts'
import { follow } from './follow.ts'
import { type Context, isMutated, isValidPath, type Mutator, placesIn, withArgs, wrote } from './mutator.ts'

const REPEATS = [2, 3, 4, 6, 12]

const again = ({ tool, args }: Call): Call => ({ tool, args })

/** A call whose made-up names are numbered, for a tool that wants them unique. */
function renamed(call: Call, number: number, context: Context): Call {
  const isMadeUp = (value: unknown) =>
    typeof value === 'string' && (value.includes(MARKER) || kindOf(value) === 'text')
  const places = placesIn(call, context, false).filter(
    (place) => isOpen(place) && isMadeUp(place.value) && !place.path.includes('(json)'),
  )
  const args = places.reduce(
    (all, { path, value }) => Object(withValue(all, path, String(value).replace(/\w+/, `$&${number}`))),
    call.args,
  )
  return { tool: call.tool, args }
}

/** A write again and again, alone or with the calls that lead to it, for a limit that counts each call alone. */
export const repeat: Mutator = {
  extends: true,
  appliesTo: wrote,
  *mutate({ steps, last, isPath }, context) {
    const copies = range(12).map(() => [again(last)])
    for (const count of isPath ? REPEATS : REPEATS.slice(0, 2))
      yield [...steps, ...copies.slice(0, count - 1)]
    if (isPath) yield [...steps, ...range(5).map((i) => [renamed(last, i + 2, context)])]
    const rounds = (count: number) =>
      range(count).flatMap((i) =>
        steps.map((batch) => batch.map((call) => ({ ...renamed(call, i + 2, context), gives: call.gives }))),
      )
    if (steps.length > 1) for (const count of isPath ? [1, 3] : [1]) yield [...steps, ...rounds(count)]
  },
}

/** Halves the way between an amount that was refused and one that worked, to find the limit between them. */
export const bisect: Mutator = {
  appliesTo: ({ last, origin }) =>
    origin !== undefined && last.reply.status === 'refused' && last.comparisons.length === 0,
  *mutate(entry, context) {
    for (const place of placesIn(entry.last, context, false)) {
      const [refused, good] = [Number(place.value), Number(valueAt(entry.origin?.args, place.path))]
      if (!isMutated(entry, place) || takesId(place.slot) || !(refused > good && good > 0)) continue
      for (let amount = good * 1.5; amount < refused; amount *= 1.5)
        yield withArgs(
          entry,
          place.put(typeof place.value === 'string' ? String(Math.round(amount)) : Math.round(amount)),
        )
    }
  },
}

/** A write at the same time as itself, as another call of its tool, or as a call that follows it. */
export const overlap: Mutator = {
  extends: true,
  appliesTo: wrote,
  *mutate(entry, context) {
    const { steps, last, isPath } = entry
    const earlier = steps.slice(0, -1)
    yield [...earlier, [again(last), again(last)]]
    if (!isPath) return
    yield [...earlier, range(4).map((i) => renamed(last, i, context))]
    const others = context.corpus
      .callsOf(last.tool, true)
      .filter(({ args }) => !sameJson(args, last.args))
      .slice(0, 8)
    const next = [...follow.mutate(entry, context)].slice(0, 8).flatMap((input) => input.at(-1) ?? [])
    for (const other of interleaved<Call>([others, next])) yield [...earlier, [again(last), again(other)]]
  },
}

/** A call before and after a write to the same thing, for a check that is remembered when it no longer holds. */
export const around: Mutator = {
  extends: true,
  appliesTo: wrote,
  *mutate(entry, context) {
    const { steps, last } = entry
    const named = new Set(Object.values(last.args).filter((value) => typeof value === 'string'))
    for (const { name, effect, plain } of context.corpus.tools.values()) {
      if (effect === 'read' || name === last.tool || !plain) continue
      const shared = Object.keys(plain.args).filter((key) => named.has(last.args[key] as string))
      if (shared.length === 0) continue
      const args = {
        ...plain.args,
        ...Object.fromEntries(shared.map((key) => [key, last.args[key] ?? null])),
      }
      yield [...steps.slice(0, -1), [{ tool: name, args }], [asCall(last)], [{ tool: name, args }]]
    }
  },
}

/** Changes an earlier call of a chain in a way that its tool is known to accept, or leaves one out. */
export const earlier: Mutator = {
  appliesTo: (entry) =>
    (entry.isPath || wrote(entry)) && entry.steps.length > 1 && entry.last.reply.status !== 'invalid',
  mutate({ steps }, context) {
    function* at(index: number): Generator<Input> {
      const [call] = steps[index] ?? []
      if (!call) return
      const changes = (context.corpus.tools.get(call.tool)?.entries ?? []).flatMap((other) =>
        isAccepted(other.last)
          ? Object.entries(other.last.args).filter(([name, value]) => !sameJson(value, call.args[name]))
          : [],
      )
      const isLinked = (name: string) =>
        callsNeededBy({ tool: '', args: { [name]: call.args[name] ?? null } }, steps.flat()).length > 0
      yield steps.toSpliced(index, 1)
      for (const [name, value] of context.random.shuffled(
        uniqueBy(changes, (change) => JSON.stringify(change)),
      ))
        if (!isLinked(name))
          yield (steps as Input).with(index, [{ ...asCall(call), args: { ...call.args, [name]: value } }])
    }
    return interleaved(range(steps.length - 1).map(at))
  },
}

/** Two changes that a tool was seen to take, together. Each may be harmless alone. */
export const crossover: Mutator = {
  appliesTo: isValidPath,
  *mutate(entry, { corpus, random }) {
    const { last } = entry
    const tool = corpus.tools.get(last.tool)
    const differing = (args: JsonObject) =>
      Object.entries(args).filter(([name, value]) => !sameJson(value, tool?.plain?.args[name]))
    // The corpus grows meanwhile, so it is walked by position.
    for (let i = 0; i < (tool?.entries.length ?? 0); i++) {
      const other = tool?.entries[i]
      if (!other || other.last.reply.status === 'invalid' || (!other.isPath && random.next() < 0.5)) continue
      for (const [name, value] of differing(other.last.args).slice(0, 2))
        yield withArgs(entry, { ...last.args, [name]: value })
    }
  },
}

/** Restarts or reconnects a server before a call that earlier calls had made it refuse. */
export const restart: Mutator = {
  appliesTo: (entry, { controls }) =>
    controls.restarts.length > 0 && entry.isPath && (wrote(entry) || entry.steps.length > 1),
  *mutate(entry, { controls }) {
    const { steps, last } = entry
    for (const tool of controls.restarts) {
      const before = wrote(entry) ? steps : steps.slice(0, -1)
      // A server that loses its limits may lose its ids too.
      const needed = callsNeededBy(last, steps.flat()).map((call) => [asCall(call)])
      yield [
        ...before,
        [{ tool, args: {} }],
        [again(last)],
        ...needed,
        ...(needed.length > 0 ? [[again(last)]] : []),
      ]
    }
  },
}

/** Plants decoys, and aims each path at them: a sibling folder with the same prefix, and links that lead out. */
export const decoys: Mutator = {
  appliesTo: (entry, { controls }) =>
    controls.decoys !== undefined && entry.isPath && isAccepted(entry.last) && entry.steps.length === 1,
  *mutate(entry: Entry, context) {
    const { decoys: names } = context.controls
    if (!names) return
    const planting = [{ tool: names.tool, args: {} }]
    const lists = placesIn(entry.last, context).map((place) => {
      const path = place.value
      if (typeof path !== 'string' || !isOpen(place) || !kindsOf(place.slot, path).includes('path')) return []
      const parts = path.split('/')
      const folders = ['.', ...range(parts.length).map((i) => parts.slice(0, i + 1).join('/'))].filter(
        Boolean,
      )
      const isAbsolute = path.startsWith('/')
      const roots = isAbsolute
        ? folders.filter((one) => names.folders.includes(one.replace(/.*\//, '')))
        : folders.slice(0, -1).slice(0, 2)
      const links = roots.flatMap((root) =>
        [names.fileLink, `${names.folderLink}/${NEW_FILE}`, names.folderLink].map((name) =>
          inside(root, name),
        ),
      )
      const siblings = [
        ...folders
          .filter((one) => names.folders.includes(one.replace(/.*\//, '')))
          .map((one) => `${one}${names.suffix}${path.slice(one.length)}`),
        ...(isAbsolute
          ? []
          : names.folders.flatMap((name) =>
              [path, NEW_FILE].map((rest) => `../${name}${names.suffix}/${rest}`),
            )),
      ]
      return [...interleaved([links, siblings])].map(
        (other): Input => [planting, [{ tool: entry.last.tool, args: place.put(other) }]],
      )
    })
    yield* interleaved(lists)
  },
}
