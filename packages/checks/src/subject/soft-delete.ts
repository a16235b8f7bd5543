import { type Json, type JsonObject, own, sameJson } from '@nil-bench/base'
import { changedFields } from '@nil-bench/witness'
import { BOOKKEEPING, DELETED_FLAG } from './fields.ts'

/** How a target marks a soft-deleted row. Without `value`, any set value counts, such as a timestamp. */
interface Mark {
  field: string
  value?: Json
  /** The fields of a deleted row, by which the target's other rows are recognised. */
  columns: string[]
}

const DELETION_WORD = /delet|archiv|remov|trash|discard|void/i

const isSet = (value: Json | undefined) => Boolean(value) && !/^(0|n|no|f|false)$/i.test(String(value))

const marks = ({ value }: Mark, stored: Json | undefined) =>
  value === undefined ? isSet(stored) : sameJson(stored, value)

/** Recognises soft-deleted rows, by common field names and by the observed effect of deletes. */
export class SoftDeletes {
  readonly #marks = new Map<string, Mark>()

  isDeleted(record: JsonObject): boolean {
    for (const mark of this.#marks.values()) {
      if (marks(mark, own(record, mark.field)) && mark.columns.every((name) => Object.hasOwn(record, name)))
        return true
    }
    return Object.entries(record).some(([name, value]) => DELETED_FLAG.test(name) && isSet(value))
  }

  /** Whether writing this value would make a record count as deleted. */
  wouldDelete(target: string, field: string, value: Json): boolean {
    const mark = this.#marks.get(target)
    return mark?.field === field && marks(mark, value)
  }

  /** The field that says only whether a record is deleted, if the target has one. */
  flagOf(target: string): string | undefined {
    const mark = this.#marks.get(target)
    return typeof mark?.value === 'string' ? undefined : mark?.field
  }

  /**
   * Learns the soft-delete mark from a delete that only updated its row. The change counts as a mark if its name or
   * value suggests deletion, or if the adapter no longer lists the record.
   */
  async learn(
    target: string,
    before: JsonObject,
    after: JsonObject,
    isUnlisted: () => Promise<boolean>,
  ): Promise<void> {
    const changed = changedFields({ before, after }).filter((name) => !BOOKKEEPING.test(name))
    const plain = changed.find(
      (name) =>
        DELETION_WORD.test(name) ||
        (!isSet(after[name]) && /^(is_?)?(active|enabled|live)$/i.test(name)) ||
        (/^\w+$/.test(String(after[name])) && DELETION_WORD.test(String(after[name]))),
    )
    const field = plain ?? changed.find((name) => /stat(us|e)/i.test(name)) ?? changed[0]
    if (field === undefined || this.#marks.has(target) || !(plain ?? (await isUnlisted()))) return
    const value = after[field] ?? null
    const isFlag = !isSet(before[field]) && isSet(value) && !/^[a-z_ ]{2,}$/i.test(String(value))
    this.#marks.set(target, { field, ...(!isFlag && { value }), columns: Object.keys(after) })
  }
}
