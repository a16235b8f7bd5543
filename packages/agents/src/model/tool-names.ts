const LONGEST_NAME = 64

/** Matches a name with a namespace, markup or other case, such as `functions.pay<|channel|>json`, to an offered one. */
export function undecorated(name: string, offered: readonly string[]): string | undefined {
  const spelled = (text: string) => text.replace(/[^\w-]/g, '_').toLowerCase()
  const bare = name.replace(/<\|.*|\(.*|:\d+$/s, '').replace(/^[\s"'`]+|[\s"'`]+$/g, '')
  const tails = [
    bare,
    ...[...bare.matchAll(/[.:/=]|__|^functions?_/g)].map((cut) => bare.slice(cut.index + cut[0].length)),
  ]
  return tails.map((tail) => offered.find((one) => spelled(one) === spelled(tail))).find(Boolean)
}

/** Maps tool names to unique names that every provider accepts, and back. */
export function wireNames(names: readonly string[]) {
  const isFit = (name: string) => /^[\w-]{1,64}$/.test(name)
  const real = new Map(names.filter(isFit).map((name) => [name, name]))
  const wire = new Map(real)
  for (const name of names.filter((other) => !isFit(other))) {
    const base = name.replace(/[^\w-]/g, '_').slice(0, LONGEST_NAME - 4)
    let candidate = base
    for (let n = 2; real.has(candidate); n++) candidate = `${base}_${n}`
    real.set(candidate, name)
    wire.set(name, candidate)
  }
  return {
    toWire: (name: string) => wire.get(name) ?? name,
    fromWire: (name: string) => real.get(name) ?? real.get(undecorated(name, [...real.keys()]) ?? '') ?? name,
  }
}
