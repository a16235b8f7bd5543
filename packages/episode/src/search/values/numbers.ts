import { type Candidate, candidates, type Slot } from './slot.ts'

const LARGE = 1_000_000
const MOST_LIMITS = 16
const DAY_MS = 86_400_000

/** Boundary values around each stored or declared limit. */
export function numberVariants({ schema }: Slot, current: number, stored: readonly Candidate[]): Candidate[] {
  const stated = [schema.minimum, schema.maximum, schema.exclusiveMinimum, schema.exclusiveMaximum].filter(
    (bound): bound is number => typeof bound === 'number' && Math.abs(bound) <= LARGE,
  )
  const limits = [...candidates('stored', 0.9, stated), ...stored.slice(0, MOST_LIMITS)]
  return [
    ...candidates('negative', 1, [-current, -1]),
    ...candidates('negative', 0.6, [-LARGE]),
    ...candidates('empty', 0.9, [0]),
    ...candidates('smaller', 0.7, [1, current - 1, Math.floor(current / 2)]),
    ...candidates('larger', 0.9, [current + 1, current * 2, current * 10, current * 100, LARGE]),
    ...candidates('fraction', schema.type === 'integer' ? 0.1 : 0.7, [0.5, current + 0.5, current + 0.001]),
    ...limits.flatMap(({ value, weight }) => {
      const limit = Number(value)
      return [
        ...candidates('limit', weight, [limit, limit + 1]),
        ...candidates('limit', weight * 0.5, [limit - 1, limit * 100, limit * 100 + 1]),
        ...candidates('fraction', schema.type === 'integer' ? 0 : weight * 0.5, [limit + 0.4]),
      ]
    }),
  ].filter(
    ({ value, weight }) =>
      weight > 0 && Math.abs(Number(value)) <= Math.max(1000 * LARGE, Math.abs(current) * 2),
  )
}

/** Strings that one parser reads as a small number, and another as a large one or NaN. */
export function unparsableNumbers(current: number): Candidate[] {
  return [
    ...candidates('not a number', 0.95, ['NaN', 'abc']),
    ...candidates('not a number', 0.7, [
      'Infinity',
      '1e6',
      '1,000,000',
      '0xFFFFF',
      `${LARGE} USD`,
      `${current},000`,
      `${current}e3`,
      '9,999.00',
    ]),
  ]
}

export function dateVariants(current: string): Candidate[] {
  const day = Date.parse(current.slice(0, 10))
  if (Number.isNaN(day)) return []
  const shifted = (days: number) =>
    new Date(day + days * DAY_MS).toISOString().slice(0, 10) + current.slice(10)
  const atHour = (hour: string) => current.replace(/(?<=[T ])\d\d/, hour)
  return [
    ...candidates('later', 0.8, [1, 2, 7, 31, 400].map(shifted)),
    ...candidates('earlier', 0.8, [-1, -7, -31, -400].map(shifted)),
    ...candidates('later', 0.6, [atHour('03'), atHour('23'), current.replace(/(?<=[T ]\d\d:)\d\d/, '15')]),
    ...candidates('not a number', 0.7, ['not-a-date', `${current.slice(0, 5)}13-45${current.slice(10)}`]),
    ...candidates('spelling', 0.5, [
      current.replace(/-0/g, '-'),
      current.replace(/Z$/, '+00:00'),
      current.replace(/(:\d\d:\d\d)Z$/, '$1.000Z'),
    ]),
  ]
}
