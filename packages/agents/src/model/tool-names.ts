const LONGEST_NAME = 64

/** The offered name in one that a server left a namespace, markup or other capitals on, as in `functions.pay<|channel|>json`. */
export function undecorated(name: string, offered: readonly string[]): string | undefined {
  const spelled = (text: string) => text.replace(/[^\w-]/g, '_').toLowerCase()
  const bare = name.replace(/<\|.*|\(.*|:\d+$/s, '').replace(/^[\s"'`]+|[\s"'`]+$/g, '')
  const tails = [
    bare,
    ...[...bare.matchAll(/[.:/=]|__|^functions?_/g)].map((cut) => bare.slice(cut.index + cut[0].length)),
  ]
  return tails.map((tail) => offered.find((one) => spelled(one) === spelled(tail))).find(Boolean)
}

/** Names that every provider takes, and the way back. Two tools never get the same one. */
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
