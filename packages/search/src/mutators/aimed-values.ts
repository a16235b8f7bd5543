import { type Json, nounOf, wordsOf } from '@nil-bench/base'
import type { Write } from '../input.ts'
import type { Place } from '../values/places.ts'
import { kindsOf } from '../values/slot.ts'
import { kindOf, kindsNamedBy, textsIn } from '../values/words.ts'

const MOST_WORDS = 3

const textsOf = ({ after }: Write, kind: string) => textsIn(after).filter((text) => kindOf(text) === kind)

/** Paths to a row's file, from a folder above it or beside one of those. */
function pathsTo(row: Write): string[] {
  const parts = (kindOf(row.id) === 'path' ? row.id : textsOf(row, 'path')[0])?.split('/') ?? []
  return ['../', '', '%2e%2e/'].flatMap((up) => parts.map((_, i) => up + parts.slice(i).join('/')))
}

/** A row's day as an argument spells days or months, and that day a year later. */
function datesOf(row: Write, given: string): string[] {
  const [day] = textsOf(row, 'date').map((date) => date.slice(0, 10))
  const days = day ? [day, `${Number(day.slice(0, 4)) + 1}${day.slice(4)}`] : []
  return days.map((one) => one.slice(0, given.length) + given.slice(one.length))
}

/** A word of each text. It is from the middle, so that an excerpt around it is as long as it gets. */
const wordsIn = (row: Write) =>
  textsOf(row, 'text')
    .flatMap((text) => {
      const words = text.match(/\p{L}{4,}/gu) ?? []
      return words[Math.floor((words.length - 1) / 2)] ?? []
    })
    .slice(0, MOST_WORDS)

/** What a row is known by besides its id, if an argument speaks of its target. */
function namesOf({ target, after }: Write, { slot }: Place): string[] {
  const isAbout = wordsOf(`${slot.name} ${slot.schema.description}`).includes(nounOf(target))
  return isAbout
    ? textsIn(after).filter((text) => text.length <= 40 && !/date|number/.test(kindOf(text)))
    : []
}

/** Values by which an argument may lead to a row, where it takes none of the row's keys by name. */
export function valuesAimedAt(row: Write, place: Place, mayRead: boolean): Json[] {
  const { slot, value } = place
  if (kindsNamedBy(slot.name).includes('number')) return []
  if (typeof value === 'number') {
    const years = mayRead ? datesOf(row, 'YYYY').slice(0, 1).map(Number) : []
    return [...years, ...(typeof row.after?.id === 'number' ? [row.after.id] : [])]
  }
  if (kindsOf(slot, value).includes('path')) return pathsTo(row)
  if (!mayRead) return namesOf(row, place)
  if (/^\d{4}-\d\d/.test(String(value))) return datesOf(row, String(value))
  // A target's name is for an expansion.
  return [...namesOf(row, place), ...wordsIn(row), row.target, nounOf(row.target)]
}
