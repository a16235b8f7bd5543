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
  if (Array.isArray(value)) return value.some((member) => nestsTooDeep(member, room - 1))
  for (const key in value) {
    const member = (value as Record<string, unknown>)[key]
    if (typeof member === 'object' && nestsTooDeep(member, room - 1)) return true
  }
  return false
}

/** No text shorter than this can take much memory to parse. */
const WORTH_A_SCAN = 256 * 1024

function endOfString(json: string, opening: number): number {
  for (let at = json.indexOf('"', opening + 1); at >= 0; at = json.indexOf('"', at + 1)) {
    let slashes = 0
    while (json[at - 1 - slashes] === '\\') slashes++
    if (slashes % 2 === 0) return at
  }
  return json.length
}

/**
 * The first limit that a long JSON or JSON Lines text clearly exceeds, and where. It scans without parsing, as
 * `JSON.parse` can use gigabytes on a text of only brackets.
 */
export function excessIn(
  json: string,
  mostItems = Number.POSITIVE_INFINITY,
): { limit: 'nesting' | 'items'; at: number } | undefined {
  if (json.length < WORTH_A_SCAN) return undefined
  // The item count of each open list or object; index 0 counts top-level values.
  const items = [0]
  let top = 0
  for (let at = 0; at < json.length; at++) {
    const char = json[at]
    if (char === '"') at = endOfString(json, at)
    else if (char === '[' || char === '{') {
      // One more level, for the list that holds a file's entries.
      if (top > LIMITS.nesting) return { limit: 'nesting', at }
      items[++top] = 1
    } else if (char === ']' || char === '}') top = Math.max(0, top - 1)
    else if (top === 0 ? char === '\n' && json[at - 1] !== '\n' : char === ',') {
      items[top] = (items[top] ?? 0) + 1
      if ((items[top] ?? 0) > mostItems) return { limit: 'items', at }
    }
  }
  return undefined
}
