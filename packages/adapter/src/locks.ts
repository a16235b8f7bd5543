export type WithLocks = <T>(names: readonly string[], work: () => Promise<T>) => Promise<T>

/** Named mutexes. All names are acquired in one step, so it cannot deadlock. */
export function createLocks(): WithLocks {
  const tails = new Map<string, Promise<void>>()
  return async (names, work) => {
    const earlier = names.flatMap((name) => tails.get(name) ?? [])
    let release = () => {}
    const done = new Promise<void>((resolve) => {
      release = resolve
    })
    for (const name of names) tails.set(name, done)
    try {
      if (earlier.length > 0) await Promise.all(earlier)
      return await work()
    } finally {
      for (const name of names) if (tails.get(name) === done) tails.delete(name)
      release()
    }
  }
}
