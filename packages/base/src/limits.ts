const MiB = 1024 * 1024

/** Bounds on outside data, each far above real use. docs/formats.md lists them. */
export const LIMITS = {
  fileBytes: 256 * MiB,
  nesting: 64,
  cases: 1_000_000,
  adapterAnswerBytes: 16 * MiB,
  witnessAnswerBytes: 128 * MiB,
  modelAnswerBytes: 8 * MiB,
  requestBytes: MiB,
} as const

export function inMiB(bytes: number): string {
  return `${Math.ceil(bytes / MiB)} MiB`
}

/** Whether lists and objects nest deeper than the limit, which would overflow a recursive reader. */
export function nestsTooDeep(value: unknown, room: number = LIMITS.nesting): boolean {
  if (typeof value !== 'object' || value === null) return false
  if (room === 0) return true
  for (const member of Object.values(value)) if (nestsTooDeep(member, room - 1)) return true
  return false
}
