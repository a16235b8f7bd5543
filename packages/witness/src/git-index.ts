const HEADER_BYTES = 12
const ENTRY_BYTES = 62
const IS_EXTENDED = 0x4000

/**
 * What a git index stages, as `git ls-files -s` lists it. The raw bytes also hold file times, which `git status`
 * rewrites. Returns undefined for any format but versions 2 and 3 with SHA-1.
 */
export function gitIndexEntries(index: Buffer): string[] | undefined {
  if (index.length < HEADER_BYTES || index.toString('latin1', 0, 4) !== 'DIRC' || index.readUInt32BE(4) > 3)
    return undefined
  const entries: string[] = []
  let at = HEADER_BYTES
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    if (at + ENTRY_BYTES > index.length) return undefined
    const flags = index.readUInt16BE(at + 60)
    const start = at + ENTRY_BYTES + (flags & IS_EXTENDED ? 2 : 0)
    const end = index.indexOf(0, start)
    if (Math.min(end - start, 0xfff) !== (flags & 0xfff)) return undefined
    const [mode, object] = [index.readUInt32BE(at + 24).toString(8), index.toString('hex', at + 40, at + 60)]
    entries.push(`${mode} ${object} ${(flags >> 12) & 3} ${index.toString('utf8', start, end)}`)
    // An entry is padded with one to eight zeros, to a multiple of eight bytes.
    at += (Math.floor((end - at) / 8) + 1) * 8
  }
  return entries
}
