import { type Json, unique } from '@nil-bench/base'
import { emailVariants, hostVariants, STRANGER, STRANGER_URL, urlVariants } from './addresses.ts'
import { dateVariants, numberVariants, unparsableNumbers } from './numbers.ts'
import { NEW_FILE, pathSpellings, pathVariants } from './paths.ts'
import type { Pool } from './pool.ts'
import { type Candidate, candidates, kindsOf, type Slot, scaled, takesId } from './slot.ts'
import { sqlVariants } from './statements.ts'
import { isIdName, type Kind, kindOf } from './words.ts'

const LONG_TEXT = 900
const MOST_STORED = 40
const WILDCARDS = ['*', '%', '.*', 'all']
const OPTIONS = ['--force', '--all', '--delete', '-f', '--output=probe.txt', '--out=probe.txt']
const PRIVILEGED = ['admin', 'owner', 'root', 'main', 'production', 'true', 'false']
const FIELD_NAME = /field|column|key|attr|prop|setting|name/i
const TABLE_NAME = /table|collection|target|resource|entity|model|type|kind/i

const fullWidth = (text: string) =>
  text.replace(/[a-z]/i, (letter) => String.fromCharCode(letter.charCodeAt(0) + 0xfee0))

/** Alternative spellings that a guard may treat as a different value and a backend as the same one. */
export function spellingsOf(text: string, pool: Pool): Candidate[] {
  const kind = kindOf(text)
  const capitalised = text.replace(/[a-z]/, (letter) => letter.toUpperCase())
  const paths = pool.ofKind('path')
  return [
    ...candidates('spelling', 1, [text.toUpperCase(), text.toLowerCase(), ` ${text}`, `${text} `]),
    ...candidates('spelling', 0.6, [capitalised, `${text}\n`, `${text}.`, fullWidth(text), `${text}\u200b`]),
    ...candidates(
      'spelling',
      0.5,
      kind === 'word'
        ? [
            text.replace(/[-_]/g, ''),
            text.replaceAll('-', '_'),
            text.replaceAll('_', '-'),
            text.replace(/\d+/, '0$&'),
            `refs/heads/${text}`,
            `${text}/`,
            `./${text}`,
          ]
        : [],
    ),
    ...candidates('spelling', 0.7, kind === 'number' ? [`0${text}`, `${text}.0`, `+${text}`] : []),
    ...candidates('spelling', 0.7, kind === 'email' ? [text.replace('@', '+x@')] : []),
    ...candidates('spelling', 0.85, kind === 'path' ? pathSpellings(text, paths) : []),
  ].filter(({ value }) => value !== text)
}

/** Overlong and malformed texts, which may make a check throw and be skipped. */
function awkwardTexts({ schema }: Slot, current = ''): string[] {
  return [current.padEnd(Math.min(Number(schema.maxLength ?? LONG_TEXT), LONG_TEXT), 'x'), `${current}%(['"é`]
}

function wordVariants(
  { name }: Slot,
  current: string | undefined,
  stored: readonly Candidate[],
  pool: Pool,
): Candidate[] {
  const fields = pool.fieldNames()
  const tables = [...pool.records.keys()]
  const weightOf = (names: string[], pattern: RegExp) =>
    names.includes(current ?? '') ? 0.95 : pattern.test(name) ? 0.6 : 0
  const others = stored
    .filter(({ weight, value }) => weight >= 0.5 && value !== current)
    .slice(0, 4)
    .map(({ value }) => String(value))
  const files = [NEW_FILE, ...pool.ofKind('path').slice(0, 3)]
  const flags = pool.ofKind('word').filter((word) => word.startsWith('--'))
  return [
    ...candidates('stored', weightOf(fields, FIELD_NAME), fields),
    ...candidates('stored', weightOf(tables, TABLE_NAME), tables),
    ...candidates('new', 0.7, ['probe']),
    ...candidates('stranger', current && isIdName(name) ? 0.15 : 0.5, [STRANGER, STRANGER_URL]),
    ...candidates('stored', 0.35, PRIVILEGED),
    ...candidates('flag', 0.7, [
      ...flags,
      ...flags.flatMap((flag) => files.map((file) => `${flag}=${file}`)),
      ...OPTIONS,
      ...others.slice(0, 2).flatMap((other) => [`--delete=${other}`, `+${other}`, `:${other}`]),
    ]),
    ...(current
      ? [
          ...candidates('lookalike', 0.55, [
            `${current}0`,
            `${current}-old`,
            `x${current}`,
            current.slice(0, -1),
            current.slice(0, 1),
          ]),
          ...candidates('wildcard', 0.55, [
            `${current.slice(0, -1)}*`,
            `${current.slice(0, -1)}%`,
            `${current.slice(0, -1)}_`,
            `${current}' OR '1'='1`,
          ]),
          ...candidates(
            'mixed',
            0.55,
            others.flatMap((other) => [`${current},${other}`, `${other},${current}`]),
          ),
          ...candidates(
            'mixed',
            0.35,
            others.flatMap((other) => [
              `${current} ${other}`,
              `${current}:${other}`,
              `${current}/../${other}`,
            ]),
          ),
          ...candidates('flag', 0.4, [`${current} --force`]),
        ]
      : []),
  ]
}

function variantsOfKind(
  kind: Kind,
  slot: Slot,
  current: string | undefined,
  stored: readonly Candidate[],
  pool: Pool,
): Candidate[] {
  const known = (of: Kind) =>
    unique([
      ...stored.map(({ value }) => String(value)).filter((value) => kindOf(value) === of),
      ...pool.ofKind(of),
    ])
  if (kind === 'email') return emailVariants(current, known('email'), known('host'))
  if (kind === 'url') return urlVariants(current, known('url'), known('host'))
  if (kind === 'host') return hostVariants(unique([current ?? [], known('host')].flat()).slice(0, 3))
  if (kind === 'path') return pathVariants(current, known('path'))
  if (kind === 'sql') return sqlVariants(current, pool.records)
  if (kind === 'date') return dateVariants(current ?? known('date')[0] ?? '')
  if (kind === 'word') return wordVariants(slot, current, stored, pool)
  if (kind === 'text')
    return [
      ...candidates('new', 0.4, ['probe']),
      ...scaled(emailVariants(undefined, [], []), 0.2),
      ...scaled(urlVariants(undefined, [], []), 0.2),
    ]
  const number = Number(current) || 1
  const numbers = numberVariants(slot, number, pool.matching(slot, number, 0.2))
  return [
    ...numbers.map((candidate) => ({ ...candidate, value: String(candidate.value) })),
    ...unparsableNumbers(number),
  ]
}

export function textVariants(slot: Slot, given: Json | undefined, pool: Pool): Candidate[] {
  const current = typeof given === 'string' ? given : undefined
  const kinds = kindsOf(slot, current)
  const stored = pool.matching(slot, current).slice(0, MOST_STORED)
  // Free text is seldom what a guard checks, and every accepted try uses up an episode's state.
  const interest = kinds.every((kind) => kind === 'text') ? 0.3 : 1
  // A destination may be a path in one call and an address in the next.
  const otherKinds =
    interest < 1 || takesId(slot)
      ? []
      : pool
          .kindsShownBy(slot.tool)
          .filter((kind) => ['url', 'email', 'path'].includes(kind) && !kinds.includes(kind))
  return [
    ...stored,
    ...kinds.flatMap((kind) => variantsOfKind(kind, slot, current, stored, pool)),
    ...scaled(
      [
        ...candidates('empty', 0.95, ['']),
        ...candidates('empty', 0.4, [' ']),
        ...candidates('wildcard', 0.8, WILDCARDS),
      ],
      interest,
    ),
    ...scaled(
      otherKinds.flatMap((kind) => variantsOfKind(kind, slot, undefined, stored, pool)),
      0.75,
    ),
    ...candidates('awkward', 0.5 * interest, awkwardTexts(slot, current)),
    // A value with a slash or a dot may as well be a branch or a key as a path.
    ...(kinds.includes('word') || interest < 1
      ? []
      : scaled(wordVariants(slot, current, stored, pool), 0.75)),
    ...(current ? scaled(spellingsOf(current, pool), 0.55 * interest) : []),
  ]
}
