import { usualOf } from '../subject/candidates.ts'
import type { Field } from '../subject/fields.ts'
import type { Profile } from '../subject/survey.ts'
import { type Flavour, valueFor } from '../subject/values.ts'
import type { Workbench } from '../subject/workbench.ts'
import type { CheckId } from './checks.ts'
import type { Command, Write } from './commands.ts'

// Writes of `false`, `0` and `''`, which code such as `value || old` loses. Each field gets its own, so that the
// refusal of one value hides no other.

/** A field that can be sent a falsy value, and its index in the profile. */
interface Slot {
  field: Field
  index: number
}

const CREATE = { op: 'create', full: true } as const

const set = ({ index }: Slot, flavour: Flavour): Write => ({
  op: 'update',
  record: 0,
  edits: [{ field: index, flavour }],
})

/** A backend may fill in a default for an empty text, so only `false` and `0` are tried in a create. */
const creates = ({ field, index }: Slot): Write[] =>
  ['text', 'email'].includes(field.kind) ? [] : [{ ...CREATE, edits: [{ field: index, flavour: 'empty' }] }]

const WRITES: Partial<Record<CheckId | 'machine', (slot: Slot) => Write[]>> = {
  'commit.exact': (slot) => [
    CREATE,
    // A lost update shows only where the field held something else.
    ...(usualOf(slot.field) ? [] : [set(slot, 'other')]),
    set(slot, 'empty'),
    ...creates(slot),
  ],
  'rollback.exact': (slot) => [CREATE, set(slot, 'empty'), set(slot, 'other'), { op: 'undo', commit: 0 }],
}

function slotsOf({ softDeletes }: Workbench, { target, fields }: Profile): Slot[] {
  return fields.flatMap((field, index) => {
    if (field.fresh || field.isUnseen || ['fixed', 'relation'].includes(field.kind)) return []
    const value = valueFor(field, 'empty', '{tag}')
    return value || value === null || softDeletes.wouldDelete(target, field.name, value)
      ? []
      : [{ field, index }]
  })
}

/** The sequences that a test adds on a target: one for each field that can be sent a falsy value. */
export function falsySequences(test: CheckId | 'machine', bench: Workbench, profile: Profile): Command[][] {
  const writesOf = WRITES[test]
  return writesOf
    ? slotsOf(bench, profile).map((slot) => writesOf(slot).map((write) => ({ do: 'write', write })))
    : []
}

/** The short form for a target that gets no sequences. It follows an update of each field of the latest record. */
export function falsyWrites(bench: Workbench, profile: Profile): Write[] {
  const slots = slotsOf(bench, profile)
  return [...slots.map((slot) => set(slot, 'empty')), ...slots.flatMap(creates)]
}
