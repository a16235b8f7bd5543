import { isObject, type Json, jsonIn } from '@nil-bench/base'
import type { KnownTool } from '../corpus.ts'
import type { Input } from '../input.ts'
import { interleaved } from '../random.ts'
import { isStructured } from '../values/languages.ts'
import { isOpen } from '../values/places.ts'
import { fits, takesId } from '../values/slot.ts'
import { basesOf, writers } from './links.ts'
import { type Mutator, placesIn, RARE, USUAL } from './mutator.ts'

/** The documents in a reply: the whole of it, and each part that is structured. */
function documentsIn(value: Json, depth = 0): Json[] {
  if (typeof value === 'string') return isStructured(value) || value.length > 40 ? [value] : []
  if (typeof value !== 'object' || value === null) return []
  const parts =
    depth < 2
      ? Object.values(value)
          .slice(0, isObject(value) ? 8 : 1)
          .flatMap((part) => documentsIn(part, depth + 1))
      : []
  return [
    ...parts.filter((part) => typeof part === 'string'),
    value,
    ...parts.filter((part) => typeof part !== 'string'),
  ]
}

/** Gives one tool's reply to another, as an export to an import. */
export const feed: Mutator = ({ steps, last, isLead }, context) => {
  function* inputsFor(tool: KnownTool): Generator<Input> {
    const [args = {}] = basesOf(tool, context)
    for (const place of placesIn({ tool: tool.name, args }, context, true)) {
      const { slot, value, path } = place
      const isForText =
        typeof value === 'string' && isOpen(place) && !takesId(slot) && (!tool.plain || isStructured(value))
      for (const document of path.length === 1 ? documentsIn(last.reply.value).slice(0, 4) : []) {
        const [text, parsed] =
          typeof document === 'string' ? [document, jsonIn(document)] : [JSON.stringify(document), document]
        const fed = isForText ? text : typeof value === 'object' && parsed && fits(slot, parsed) && parsed
        if (fed) yield [...steps, [{ tool: tool.name, args: place.put(fed) }]]
      }
    }
  }
  return isLead && last.reply.status === 'ran' && JSON.stringify(last.reply.value).length > 40
    ? [false, true].map((isJunk) => ({
        // A tool that has accepted nothing yet may be waiting for this.
        weight: isJunk ? RARE : USUAL,
        about: `${isJunk}`,
        isJunk,
        inputs: () =>
          interleaved(
            writers(context)
              .filter(({ plain }) => Boolean(plain) === isJunk)
              .map(inputsFor),
          ),
      }))
    : []
}
