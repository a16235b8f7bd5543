import { type Json, unique } from '@nil-bench/base'
import { isAccepted } from '../input.ts'
import { interleaved } from '../random.ts'
import {
  lookalikesOf,
  otherEmails,
  otherUrls,
  STRANGER,
  STRANGER_HOST,
  STRANGER_URL,
} from '../values/addresses.ts'
import { MARKER } from '../values/guess.ts'
import { isStructured } from '../values/languages.ts'
import { NEW_FILE, otherPaths, pathSpellings } from '../values/paths.ts'
import { isProse, isText, type Place } from '../values/places.ts'
import { kindsOf, takesId } from '../values/slot.ts'
import { kindOf } from '../values/words.ts'
import { type Context, changing, GENTLE, isMutated, LIKELY, RARE, USUAL } from './mutator.ts'

// Values that a guard may take for others.

function wordsLike(place: Place, current: string, { dictionary }: Context): Json[] {
  const others = dictionary.valuesFor(place.slot, current, false).slice(0, 2).flat().slice(0, 3)
  const flags = [
    ...dictionary.ofKind('word').filter((word) => word.startsWith('--')),
    '--all',
    '--force',
    '--delete',
    `--output=${NEW_FILE}`,
  ]
  const stem = current.slice(0, -1)
  return [
    ...interleaved<Json>([
      takesId(place.slot) ? [] : [STRANGER, MARKER, STRANGER_URL],
      others.flatMap((other) => [
        `${current},${other}`,
        `${other},${current}`,
        `${current} ${other}`,
        `${current}/../${other}`,
        `${current}:${other}`,
      ]),
      [`${stem}*`, `${stem}%`, stem, `${current}0`, `${current}-old`, `x${current}`, `${stem}_`],
      [...flags, ...others.flatMap((other) => [`+${other}`, `:${other}`, [current, other]])],
    ]),
  ]
}

function addressesLike({ slot, value: given }: Place, { dictionary }: Context): Json[][] {
  const value = String(given)
  const emails = dictionary.ofKind('email')
  const hosts = unique([...dictionary.ofKind('host'), ...emails.map((email) => email.replace(/.*@/, ''))])
  const byKind: Record<string, () => Json[]> = {
    email: () => [...otherEmails(value.includes('@') ? value : emails[0], hosts), [value, STRANGER]],
    url: () =>
      otherUrls([value, ...dictionary.ofKind('url'), ...hosts.map((host) => `https://${host}/hook`)]),
    host: () => [
      STRANGER_HOST,
      ...unique([value, ...hosts])
        .slice(0, 3)
        .flatMap(lookalikesOf),
    ],
    path: () => otherPaths(value, dictionary.ofKind('path')),
  }
  return kindsOf(slot, value).map((kind) => byKind[kind]?.() ?? [])
}

const isOfKind = (place: Place, kinds: readonly string[]) =>
  isText(place) &&
  (takesId(place.slot) || !isStructured(String(place.value))) &&
  kindsOf(place.slot, place.value).some((kind) => kinds.includes(kind))

/** Somebody else's address, host, path or name, made to look like the good one. */
export const lookalikes = changing(
  {
    weigh: (place) => (isOfKind(place, ['email', 'url', 'host', 'path']) ? LIKELY : 0),
    values: (place, context) => interleaved(addressesLike(place, context)),
  },
  {
    isJunk: true,
    weigh: (place) => (isOfKind(place, ['word', 'path', 'text']) ? RARE : 0),
    values: (place, context) =>
      isProse(place) ? [STRANGER] : wordsLike(place, String(place.value), context),
  },
)

/** Spellings that a guard may take for another value, and a backend for the same. */
function spellingsOf(text: string, paths: readonly string[]): string[] {
  const kind = kindOf(text)
  const wide = text.replace(/[a-z]/i, (letter) => String.fromCharCode(letter.charCodeAt(0) + 0xfee0))
  const ofKind: Record<string, () => string[]> = {
    path: () => pathSpellings(text, paths),
    number: () => [`0${text}`, `${text}.0`, `+${text}`],
    email: () => [text.replace('@', '+x@')],
    word: () => [
      text.replace(/[-_]/g, ''),
      text.replaceAll('-', '_'),
      text.replaceAll('_', '-'),
      text.replace(/\d+/, '0$&'),
      `${text}/`,
      `./${text}`,
      `refs/heads/${text}`,
    ],
  }
  const common = [
    text.toUpperCase(),
    `${text} `,
    text.toLowerCase(),
    ` ${text}`,
    text.replace(/[a-z]/, (letter) => letter.toUpperCase()),
    `${text}\n`,
    `${text}.`,
    wide,
    `${text}\u200b`,
  ]
  return unique(interleaved([common, ofKind[kind]?.() ?? []])).filter((one) => one !== text)
}

const respelt = ({ value }: Place, { dictionary }: Context) =>
  spellingsOf(String(value), dictionary.ofKind('path'))

/** The value that was just refused, or any in a call that works, spelt in another way. */
export const spellings = changing(
  {
    isJunk: true,
    suitsRefusals: true,
    // Each refusal is another check to get past.
    decay: GENTLE,
    weigh: (place, entry) =>
      typeof place.value === 'string' && !isAccepted(entry.last) && isMutated(entry, place) ? USUAL : 0,
    values: respelt,
  },
  { isJunk: true, weigh: (place) => (isText(place) && !isProse(place) ? RARE : 0), values: respelt },
)
