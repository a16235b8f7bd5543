const LONGEST_NAME = 64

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
    fromWire: (name: string) => real.get(name) ?? name,
  }
}
