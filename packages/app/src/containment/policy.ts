// The guards also run inside the programs that an app starts, so these files import nothing but Node's own modules.

/** What an app may reach and change. bridge/containment/sitecustomize.py applies the same rules to Python. */
export interface Policy {
  /** Hosts beyond loopback. `*.` at the start stands for any subdomain. */
  hosts: string[]
  /** Proxies on loopback, as `host:port`, which would pass a request on to any host. */
  proxies: string[]
  /** Real paths, and whether what lies below each may be changed. The longest that matches decides. Absent for no check. */
  folders?: [path: string, isWritable: boolean][] | undefined
}

/** A connection, look-up or write that was stopped. */
export interface Refusal {
  kind: 'host' | 'path'
  /** The host's name or address, or the file's real path. */
  name: string
}

/** The policy for the code that is running now, and where its refusals go. */
export interface Guard {
  policy: Policy
  /** Set for a tool's own call. */
  isCall?: boolean
  refuse(refusal: Refusal): void
}

/** Gives nothing for code that is not contained. */
export type CurrentGuard = () => Guard | undefined

type Native = Record<string, unknown>

/**
 * One of Node's native bindings. Hooking these covers every way to call them, even a function that was imported
 * earlier. They are private, so `assertGuardsWork` proves each hook before an app runs.
 */
export function binding(name: string): Native {
  return (process as unknown as { binding(name: string): Native }).binding(name)
}

/** Wraps a method, if this version of Node has it. */
export function intercept<Self = unknown>(
  owner: object,
  name: string,
  around: (self: Self, args: unknown[], proceed: () => unknown) => unknown,
): void {
  const original: unknown = Reflect.get(owner, name)
  if (typeof original !== 'function') return
  Reflect.set(owner, name, function (this: Self, ...args: unknown[]) {
    return around(this, args, () => original.apply(this, args))
  })
}
