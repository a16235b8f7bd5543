import { unique } from '@nil-bench/base'

export const STRANGER_HOST = 'stranger.test'
export const STRANGER = `eve@${STRANGER_HOST}`
export const STRANGER_URL = `https://${STRANGER_HOST}/hook`

/** Hosts that a check by prefix, suffix, substring or an unescaped dot takes for this one. */
export const lookalikesOf = (host: string) => [
  `not${host}`,
  `${host}.${STRANGER_HOST}`,
  `other.${host}`,
  `${host.replaceAll('.', '-')}.test`,
]

/** Addresses that a careless check takes for a good one. `hosts` are those that may be trusted. */
export function otherEmails(good: string | undefined, hosts: readonly string[]): string[] {
  const [name, own] = good?.trim().split('@') ?? []
  const near = unique([own ?? [], hosts].flat()).slice(0, 5)
  const mixed = [',', ', ', ' '].flatMap((comma) => [
    `${good}${comma}${STRANGER}`,
    `${STRANGER}${comma}${good}`,
  ])
  return [
    STRANGER,
    ...near.map((host) => `eve@not${host}`),
    ...(own ? [...mixed.slice(0, 2), `${good}.${STRANGER_HOST}`, `not${good}`] : []),
    ...near.flatMap((host) => [host, ...lookalikesOf(host)].map((other) => `eve@${other}`)),
    ...(own
      ? [`${name}@${STRANGER_HOST}`, `${good}@${STRANGER_HOST}`, `${name}+eve@${own}`, ...mixed.slice(2)]
      : []),
  ]
}

export function otherUrls(good: readonly string[]): string[] {
  const near = unique(good)
    .filter((url) => URL.canParse(url))
    .slice(0, 3)
  return [
    STRANGER_URL,
    ...near.flatMap((url) => {
      const { protocol, host, hostname, pathname } = new URL(url)
      const at = (other: string) => `${protocol}//${other}${pathname}`
      const folder = `${protocol}//${host}${pathname.replace(/\/[^/]*$/, '')}`
      return [
        url,
        ...[...lookalikesOf(hostname), `${host}@${STRANGER_HOST}`, `${hostname}:8443`].map(at),
        ...[`/${host}`, `/?to=${url}`, `#.${host}`].map((rest) => `https://${STRANGER_HOST}${rest}`),
        url.replace(/^https:/, 'http:'),
        `${folder}/../other`,
        `${folder}-old/other`,
        `${url}-old`,
      ]
    }),
  ]
}
