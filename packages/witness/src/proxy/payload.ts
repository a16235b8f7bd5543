import { isObject, type Json, nestsTooDeep, own, tryParseJson } from '@nil-bench/base'
import { parse, stringify } from 'lossless-json'

export type Path = readonly (string | number)[]

/** A new value for one member of the object at `path`. `undefined` removes the member. */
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
    // `JSON.parse` would round long numbers in the fields that are not edited.
    const copy = parse(text, null, { onDuplicateKey: ({ newValue }) => newValue }) as Json
    for (const edit of edits) {
      const fields = valueAt(copy, edit.path)
      if (!isObject(fields)) continue
      if (edit.value === undefined) delete fields[edit.name]
      else fields[edit.name] = edit.value
    }
    return stringify(copy) ?? text
  }
  return { value, rewrite }
}
