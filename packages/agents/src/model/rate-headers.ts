const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 }

/** When the limit that was met will have refilled, and how many calls or tokens it then allows. */
export interface Reset {
  inMs: number
  limit: number
}

/** Providers write a time as `1m30s`, as seconds from now, as seconds or milliseconds since 1970, or as a date. */
export function msUntil(text: string | undefined): number | undefined {
  if (!text?.trim()) return undefined
  const number = Number(text)
  const spans = /^([\d.]+(ms|s|m|h))+$/.test(text) && [...text.matchAll(/([\d.]+)(ms|s|m|h)/g)]
  const ms = spans
    ? spans.reduce((total, [, amount, unit = '']) => total + Number(amount) * (UNIT_MS[unit] ?? 0), 0)
    : number < 1e9
      ? number * 1000
      : (number < 1e11 ? number * 1000 : number || Date.parse(text)) - Date.now()
  return Number.isFinite(ms) ? Math.max(0, ms) : undefined
}

/** The latest reset among the exhausted limits. */
export function resetIn(headers: Record<string, string>): Reset | undefined {
  const resets = Object.keys(headers).flatMap((name) => {
    const inMs = /rate-?limit.*reset/.test(name) ? msUntil(headers[name]) : undefined
    const beside = (word: string) => Number(headers[name.replace('reset', word)])
    return inMs === undefined || beside('remaining') > 0 ? [] : { inMs, limit: beside('limit') || 1 }
  })
  return resets.sort((a, b) => b.inMs - a.inMs)[0]
}
