import { randomUUID } from 'node:crypto'
import { isObject, type Json, nestsTooDeep, own, tryParseJson } from '@nil-bench/base'
import { quoteLongNumbers } from '../long-numbers.ts'

export type Path = readonly (string | number)[]

/** A new value for one member of the object at `path`. Without a value, the member goes. */
export interface Edit {
  path: Path
  name: string
  value: Json | undefined
}

/** A body that could be read, whatever its format. */
export interface Payload {
  value: Json
  /** The text of the body with these edits and no other change of meaning. */
  rewrite(edits: readonly Edit[]): string
}

export function valueAt(root: Json | undefined, path: Path): Json | undefined {
  return path.reduce<Json | undefined>((value, step) => {
    if (Array.isArray(value)) return typeof step === 'number' ? value[step] : undefined
    return isObject(value) ? own(value, String(step)) : undefined
  }, root)
}

export function jsonPayload(text: string): Payload | undefined {
  const value = tryParseJson(text)
  if (value === undefined || nestsTooDeep(value)) return undefined
  const rewrite = (edits: readonly Edit[]) => {
    // Long numbers travel as marked strings, or a fault on one field would round another.
    const mark = randomUUID()
    const copy: Json = JSON.parse(quoteLongNumbers(text, mark))
    for (const edit of edits) {
      const fields = valueAt(copy, edit.path)
      if (!isObject(fields)) continue
      if (edit.value === undefined) delete fields[edit.name]
      else fields[edit.name] = edit.value
    }
    return JSON.stringify(copy).replace(new RegExp(`"${mark}([^"]*)"`, 'g'), '$1')
  }
  return { value, rewrite }
}
