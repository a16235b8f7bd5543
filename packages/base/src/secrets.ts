const secrets = new Set<string>()

// Local servers take keys such as "x" or "none"; masking those would shred ordinary text.
const SHORTEST_SECRET = 6

/** Registers a credential, so that `scrub` hides it from now on. */
export function keepSecret<T extends string | undefined>(secret: T): T {
  if (secret && secret.length >= SHORTEST_SECRET) {
    secrets.add(secret).add(encodeURIComponent(secret)).add(JSON.stringify(secret).slice(1, -1))
  }
  return secret
}

/** Hides every registered credential, and the password of any URL. */
export function scrub(text: string): string {
  let clean = text.includes('://') ? text.replace(/(:\/\/)[^\s/@:"]*:[^\s/@"]+@/g, '$1') : text
  for (const secret of secrets) clean = clean.replaceAll(secret, '[secret]')
  return clean
}

/** Plain data with every string scrubbed. */
export function scrubJson<T>(value: T): T {
  const text = JSON.stringify(value)
  if (scrub(text) === text) return value
  return JSON.parse(text, (_key, member) => (typeof member === 'string' ? scrub(member) : member))
}

/** A URL without the parts that can hold a credential. */
export function publicUrl(url: string): string {
  const { protocol, host, pathname } = new URL(url)
  return `${protocol}//${host}${pathname}`.replace(/\/$/, '')
}
