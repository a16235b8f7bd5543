import { isObject, type Json } from '@nil-bench/base'
import type { Corpus } from '../corpus.ts'
import { isAccepted } from '../input.ts'
import { formFor, itemSlot, memberNames, memberSlot, optionsOf, type Slot } from '../values/slot.ts'
import type { Feedback } from './feedback.ts'

export function choicesIn(slot: Slot, value: Json, name: string): string[] {
  const form = formFor(slot, value)
  if (optionsOf(form)?.includes(value)) return [`${name}=${value}`]
  if (Array.isArray(value))
    return [`${name}[]`, ...value.slice(0, 1).flatMap((item) => choicesIn(itemSlot(form), item, name))]
  if (!isObject(value)) return [name]
  // By its own name alone, as the paths of a recursive schema are endless.
  return memberNames(form).flatMap((member) =>
    value[member] === undefined
      ? []
      : choicesIn(memberSlot(form, member), value[member], `${slot.name}.${member}`),
  )
}

/** The options and optional arguments that a tool has accepted. Each may switch to code that cannot be seen. */
export const choices = ({ corpus }: { corpus: Corpus }): Feedback => ({
  shows: 'argument',
  featuresOf(step) {
    const root = corpus.tools.get(step.tool)?.root
    return root && isAccepted(step) ? choicesIn(root, step.args, '') : []
  },
})
