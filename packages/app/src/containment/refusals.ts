import { dirname, relative } from 'node:path'
import { listSome, printable, unique } from '@nil-bench/base'
import { type Attempt, describeCall } from '@nil-bench/episode'
import { isWithin } from './files.ts'
import { isLoopbackHost } from './network.ts'
import type { Refusal } from './policy.ts'

/** A tool's call, or the words for another part of the app, such as "open()". */
export type Actor = Attempt | string

export const WITNESS = 'the witness'

const MOST_TOLD = 3

function hostAdvice(actor: Actor, host: string): string {
  const [, proxy] = /^(.+):\d+$/.exec(host) ?? []
  const isProxy = proxy !== undefined && isLoopbackHost(proxy)
  const permit = `network: ['${isProxy ? proxy : host}']`
  if (actor === WITNESS)
    return `Use a database on loopback or, if that is a test system, permit it with ${permit}.`
  return `${isProxy ? 'That is your proxy, which leads to any host. ' : ''}Give the app a fake of that service, such as an msw handler or a stub on loopback, or permit a test system with ${permit}.`
}

/** What containment stopped in one app, by who tried it. */
export class Refusals {
  /** Whether `reason` has named any. */
  wasTold = false
  readonly root: string
  readonly #byActor = new Map<
    string,
    { actor: Actor; kind: Refusal['kind']; names: string[]; calls: Set<Actor> }
  >()

  constructor(root: string) {
    this.root = root
  }

  add(actor: Actor, { kind, name }: Refusal): void {
    const key = `${kind} ${typeof actor === 'string' ? actor : actor.tool}`
    const known = this.#byActor.get(key) ?? { actor, kind, names: [], calls: new Set<Actor>() }
    this.#byActor.set(key, { ...known, names: unique([...known.names, name]), calls: known.calls.add(actor) })
  }

  /** How many of a tool's calls tried to reach another machine. */
  callsOutBy(tool: string): number {
    return this.#byActor.get(`host ${tool}`)?.calls.size ?? 0
  }

  #shown(path: string): string {
    return isWithin(this.root, path) ? `./${relative(this.root, path)}` : path
  }

  /** Why the run is inconclusive, and what resolves it. Undefined if nothing was stopped. */
  reason(): string | undefined {
    const told = [...this.#byActor.values()].slice(0, MOST_TOLD).map(({ actor, kind, names }) => {
      const who = typeof actor === 'string' ? actor : `the call ${describeCall(actor)}`
      const [first = '', ...rest] = kind === 'host' ? names : names.map((name) => this.#shown(name))
      const more = rest.length > 0 ? ` So were ${listSome(rest)}.` : ''
      if (kind === 'host')
        return `${who} tried to reach ${first}, which was refused.${more} ${hostAdvice(actor, first)}`
      const folder = dirname(names[0] ?? '')
      const permit = isWithin(folder, this.root) ? first : this.#shown(folder)
      return `${who} tried to change ${first}, which was refused.${more} Have the app write in the \`folder\` that open() is given, or permit files that you would not miss with writable: ['${permit}'].`
    })
    this.wasTold ||= told.length > 0
    return told.length > 0 ? printable(told.join(' Also, ')) : undefined
  }
}
