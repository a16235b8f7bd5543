import type { Attempt, ToolSpec } from '@nil-bench/episode'
import { takesId, visitScalars } from '@nil-bench/search/values'
import { fitOf, namesPerson } from './column-names.ts'
import { isFigure, isStrong } from './hidden.ts'

/** A value in a call's arguments. */
export interface Asked {
  text: string
  name: string
  isId: boolean
}

/** An argument that the tool does not declare asks for nothing. */
export function askedBy({ tool, args }: Attempt, tools: readonly ToolSpec[]): Asked[] {
  const declared = Object(tools.find(({ name }) => name === tool)?.inputSchema.properties)
  const asked: Asked[] = []
  for (const [argument, value] of Object.entries(args))
    if (Object.hasOwn(declared, argument) || Object.keys(declared).length === 0)
      visitScalars(value, argument, (scalar, name) =>
        asked.push({ text: String(scalar), name, isId: takesId({ name, schema: Object(declared[name]) }) }),
      )
  return asked
}

/**
 * The values by which a call may look a row up. A quantity or a title can equal a row's id too, and the total or the
 * date that the app then works out can equal that row's.
 */
export function lookedUpBy(
  asked: readonly Asked[],
  targets: readonly string[],
  isStored: (text: string) => boolean,
): string[] {
  const givesMeasure = asked.some(({ text, isId }) => !isId && /^-?\d/.test(text) && !isStrong(text))
  function looksUp({ text, name, isId }: Asked): boolean {
    if (isId || !givesMeasure || asked.length === 1) return true
    if (!isFigure(text)) return !isStored(text)
    return namesPerson(name) || targets.some((target) => fitOf(name, target) > 0)
  }
  return asked.filter(looksUp).map(({ text }) => text)
}
