import { Socket } from 'node:net'
import { constants, hostname } from 'node:os'
import { binding, type CurrentGuard, intercept, type Policy } from './policy.ts'

// libuv's error numbers.
const UNREACHABLE = process.platform === 'win32' ? -4062 : -constants.errno.ENETUNREACH
const NO_SUCH_NAME = -3008
// That of c-ares.
const NOT_FOUND = 4

const LOOPBACK = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1?|)$/

const plain = (host: string) => host.toLowerCase().replace(/^::ffff:|^\[|\]$|\.$/g, '')

export const isLoopbackHost = (host: string) => LOOPBACK.test(plain(host))

/** By address, the names that led to it, as a client may look a name up and then connect to the address. */
const namesOf = new Map<string, Set<string>>()

function isListed({ hosts }: Policy, host: string): boolean {
  return [host, ...(namesOf.get(host) ?? [])].some((name) =>
    hosts.some((listed) => (listed.startsWith('*.') ? name.endsWith(listed.slice(1)) : name === listed)),
  )
}

/** What to name if a host is refused. */
function refusedName(policy: Policy, given: string, port: unknown): string | undefined {
  const host = plain(given)
  if (isListed(policy, host)) return undefined
  // Mail clients and servers look up the machine's own name.
  if (!isLoopbackHost(host)) return port === undefined && host === hostname().toLowerCase() ? undefined : host
  const proxy = policy.proxies.find((one) => one.endsWith(`:${port}`))
  return proxy && !policy.hosts.some(isLoopbackHost) ? proxy : undefined
}

interface Lookup {
  hostname?: string
  callback?: unknown
}

type OnComplete = (this: Lookup, error: unknown, found: unknown, ...rest: unknown[]) => void

/** A request for a look-up is given its name and then its handler, whichever API makes it. */
function onLookups(request: unknown, refuses: (host: string) => boolean): void {
  Object.defineProperty(Object(request).prototype, 'oncomplete', {
    configurable: true,
    set(this: Lookup, handler: OnComplete) {
      const name = plain(this.hostname ?? '')
      // The promise API holds the native function itself, out of reach of a hook, and turns a throw into a rejection.
      if (!this.callback && refuses(name))
        throw Object.assign(new Error(`getaddrinfo ENOTFOUND ${name}`), { code: 'ENOTFOUND', hostname: name })
      const value: OnComplete = function (error, found, ...rest) {
        for (const address of Array.isArray(found) ? found.map(String) : [])
          namesOf.set(address, (namesOf.get(address) ?? new Set<string>()).add(name))
        handler.call(this, error, found, ...rest)
      }
      Object.defineProperty(this, 'oncomplete', { value, writable: true })
    },
  })
}

/**
 * Refuses connections, datagrams and look-ups at Node's handles. msw and nock answer before a request gets that far.
 * `onAsk` is told of each new connection and each write to one, as an answer is then due.
 */
export function guardNetwork(current: CurrentGuard, onAsk?: (socket: Socket) => void): void {
  function refuses(host: unknown, port?: unknown): boolean {
    const guard = current()
    const name = guard && refusedName(guard.policy, String(host), port)
    if (name) guard.refuse({ kind: 'host', name })
    return Boolean(name)
  }
  const refuseWith = (code: number, owner: object, method: string, at: (args: unknown[]) => unknown[]) =>
    intercept(owner, method, (_, args, proceed) => {
      const [host, port] = at(args)
      return typeof host === 'string' && refuses(host, port) ? code : proceed()
    })
  const [tcp, udp] = [Object(binding('tcp_wrap').TCP).prototype, Object(binding('udp_wrap').UDP).prototype]
  for (const family of ['', '6']) {
    refuseWith(UNREACHABLE, tcp, `connect${family}`, ([, host, port]) => [host, port])
    refuseWith(UNREACHABLE, udp, `connect${family}`, ([host, port]) => [host, port])
    refuseWith(UNREACHABLE, udp, `send${family}`, ([, , , port, host]) => [host, port])
  }

  const dns = binding('cares_wrap')
  const channel = Object(dns.ChannelWrap).prototype
  for (const method of ['getaddrinfo', 'getnameinfo'])
    refuseWith(NO_SUCH_NAME, dns, method, ([, host]) => [host])
  for (const method of Object.getOwnPropertyNames(channel).filter((name) =>
    /^query|^getHostByAddr$/.test(name),
  ))
    refuseWith(NOT_FOUND, channel, method, ([, host]) => [host])
  onLookups(dns.GetAddrInfoReqWrap, refuses)
  onLookups(dns.GetNameInfoReqWrap, refuses)
  onLookups(dns.QueryReqWrap, () => false)

  intercept<Socket>(Socket.prototype, 'connect', (socket, _, proceed) => {
    const result = proceed()
    onAsk?.(socket)
    return result
  })

  // For a connection that was made before the app ran, such as a pool's.
  intercept<Socket & { _host?: string | null; server?: unknown }>(
    Socket.prototype,
    '_writeGeneric',
    (socket, args, proceed) => {
      const { remoteAddress: address, remotePort: port, server, _host: name } = socket
      // A Unix socket has no address. Nor has a program's standard input, but that never answers.
      if (!address && !server && socket.bytesRead > 0) onAsk?.(socket)
      if (!address || server) return proceed()
      const policy = current()?.policy
      const isRefused = policy && refusedName(policy, address, port) && refuses(name ?? address, port)
      if (isRefused)
        return Object(args.at(-1))(
          Object.assign(new Error(`write ENETUNREACH ${address}`), { code: 'ENETUNREACH' }),
        )
      onAsk?.(socket)
      return proceed()
    },
  )
}
