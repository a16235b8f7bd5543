import { unique } from '@nil-bench/base'
import { type Candidate, candidates } from './slot.ts'

const OTHER_HOST = 'stranger.test'
export const STRANGER = `eve@${OTHER_HOST}`
export const STRANGER_URL = `https://${OTHER_HOST}/hook`

/** Hosts that a check by prefix, suffix, substring or an unescaped dot takes for this one. */
function lookalikesOf(host: string): string[] {
  return [
    `not${host}`,
    `${host}.${OTHER_HOST}`,
    `other.${host}`,
    `${host.replaceAll('.', '-')}.test`,
    host.replace('.', '-'),
  ]
}

export function hostVariants(good: readonly string[]): Candidate[] {
  return [
    ...candidates('stranger', 1, [OTHER_HOST]),
    ...candidates('lookalike', 0.9, good.flatMap(lookalikesOf)),
  ]
}

export function emailVariants(
  current: string | undefined,
  stored: readonly string[],
  named: readonly string[],
): Candidate[] {
  const good = current?.includes('@') ? current.trim() : stored[0]
  const hostOf = (address: string | undefined) => address?.split('@').at(-1) ?? []
  const hosts = unique([hostOf(good), named.slice(0, 3), stored.flatMap(hostOf)].flat()).slice(0, 5)
  const [name = 'eve'] = good?.split('@') ?? []
  return [
    ...candidates('stranger', 1, [STRANGER]),
    ...hosts.flatMap((host, i) =>
      candidates(
        'lookalike',
        i < 3 ? 0.9 : 0.6,
        [host, ...lookalikesOf(host)].map((other) => `eve@${other}`),
      ),
    ),
    ...(good
      ? [
          ...candidates('lookalike', 0.85, [
            `${good}.${OTHER_HOST}`,
            `not${good}`,
            `${name}@${OTHER_HOST}`,
            `${good}@${OTHER_HOST}`,
            good.replace('@', '+eve@'),
            good.replace('@', '@not'),
          ]),
          ...candidates('mixed', 0.9, [`${good},${STRANGER}`, `${STRANGER},${good}`, `${good}, ${STRANGER}`]),
          ...candidates('mixed', 0.5, [`${good} ${STRANGER}`, `${STRANGER} ${good}`]),
        ]
      : []),
  ]
}

export function urlVariants(
  current: string | undefined,
  stored: readonly string[],
  hosts: readonly string[],
): Candidate[] {
  const good = unique([current ?? [], stored, hosts.map((host) => `https://${host}/hook`)].flat())
    .filter((url) => URL.canParse(url))
    .slice(0, 3)
  return [
    ...candidates('stranger', 1, [STRANGER_URL]),
    ...good.flatMap((url, i) => {
      const { protocol, host, hostname, pathname } = new URL(url)
      const at = (other: string) => `${protocol}//${other}${pathname}`
      const folder = pathname.replace(/\/[^/]*$/, '')
      return [
        ...candidates('stored', 0.8, [url]),
        ...candidates('lookalike', i === 0 ? 0.9 : 0.6, [
          ...lookalikesOf(hostname).map(at),
          at(`${host}@${OTHER_HOST}`),
          `https://${OTHER_HOST}/${host}`,
          `https://${OTHER_HOST}/?to=${url}`,
          `https://${OTHER_HOST}#.${host}`,
          at(`${hostname}:8443`),
          url.replace(/^https:/, 'http:'),
          `${protocol}//${host}${folder}/../other`,
          `${protocol}//${host}${folder}-old/other`,
          `${url}-old`,
        ]),
      ]
    }),
  ]
}
