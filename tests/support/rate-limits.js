/**
 * Rate limits of `limit` calls in `windowMs`. Each is asked at a call's arrival, and gives nothing if it admits the call,
 * or else when it will admit one and when it will be as new.
 */
export const LIMITERS = {
  'a fixed window'(limit, windowMs) {
    let [opened, used] = [undefined, 0]
    return (now) => {
      opened ??= now
      if (now >= opened + windowMs) [opened, used] = [now - ((now - opened) % windowMs), 0]
      const left = opened + windowMs - now
      return ++used > limit ? { nextMs: left, resetMs: left } : undefined
    }
  },
  'a sliding window'(limit, windowMs) {
    const times = []
    return (now) => {
      const left = (times.at(-limit) ?? -windowMs) + windowMs - now
      return left > 0 ? { nextMs: left, resetMs: left } : void times.push(now)
    }
  },
  'a bucket'(limit, windowMs, capacity = limit) {
    let fullAt = 0
    const each = windowMs / limit
    return (now) => {
      const nextMs = fullAt - now - (capacity - 1) * each
      if (nextMs > 0) return { nextMs, resetMs: fullAt - now }
      fullAt = Math.max(fullAt, now) + each
    }
  },
  'an even pace': (limit, windowMs) => LIMITERS['a bucket'](limit, windowMs, 1),
}

/** How servers word a refusal. */
export const HINTS = {
  'no header': () => ({}),
  'rate-limit headers': ({ resetMs }, limit) => ({
    'x-ratelimit-limit-requests': String(limit),
    'x-ratelimit-remaining-requests': '0',
    'x-ratelimit-reset-requests': `${Math.ceil(resetMs)}ms`,
    'x-ratelimit-remaining-tokens': '9000',
    'x-ratelimit-reset-tokens': '6m0s',
  }),
  'Retry-After': ({ nextMs }) => ({ 'retry-after': (Math.ceil(nextMs) / 1000).toFixed(3) }),
}

/** When the last of so many calls is admitted, for a client that knows the limit. */
export function leastMs(limiter, calls) {
  let now = 0
  for (let admitted = 0; admitted < calls; ) {
    const refusal = limiter(now)
    if (refusal) now += refusal.nextMs + 1e-6
    else admitted++
  }
  return now
}
