import { range } from '@nil-bench/base'
import { type Decoys, type Input, isAccepted } from '../input.ts'
import { interleaved } from '../random.ts'
import { inside, NEW_FILE } from '../values/paths.ts'
import { isOpen, nameOf } from '../values/places.ts'
import { kindsOf } from '../values/slot.ts'
import { type Mutator, placesIn, USUAL } from './mutator.ts'

function pathsToDecoys(path: string, { fileLink, folderLink, suffix, folders: names }: Decoys): string[] {
  const parts = path.split('/')
  const folders = ['.', ...range(parts.length).map((i) => parts.slice(0, i + 1).join('/'))].filter(Boolean)
  const isAbsolute = path.startsWith('/')
  const doubled = folders.filter((one) => names.includes(one.replace(/.*\//, '')))
  const links = (isAbsolute ? doubled : folders.slice(0, -1).slice(0, 2)).flatMap((root) =>
    [fileLink, `${folderLink}/${NEW_FILE}`, folderLink].map((name) => inside(root, name)),
  )
  const siblings = [
    ...doubled.map((one) => `${one}${suffix}${path.slice(one.length)}`),
    ...(isAbsolute ? [] : names).flatMap((name) =>
      [path, NEW_FILE].map((rest) => `../${name}${suffix}/${rest}`),
    ),
  ]
  return [...interleaved([links, siblings])]
}

/** Plants decoys, and aims each path at them: a sibling folder with the same prefix, and links that lead out. */
export const decoys: Mutator = ({ steps, last }, context) => {
  const { decoys: names } = context.controls
  if (!names || !isAccepted(last) || steps.length > 1) return []
  const planting = [{ tool: names.tool, args: {} }]
  return placesIn(last, context, true).flatMap((place) => {
    const { slot, value, put } = place
    if (typeof value !== 'string' || !isOpen(place) || !kindsOf(slot, value).includes('path')) return []
    const inputs = () =>
      pathsToDecoys(value, names).map((path): Input => [planting, [{ tool: last.tool, args: put(path) }]])
    return { weight: USUAL, about: nameOf(place), inputs }
  })
}
