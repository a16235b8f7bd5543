import { isIdName, type Json, nounOf, type Scalar, wordsOf } from '@nil-bench/base'
import type { Attempt, ToolSpec } from '@nil-bench/episode'
import { isHandleName, textsIn } from '@nil-bench/search/values'
import { fieldsIn } from './known.ts'

/** A small number is a key of every table, so only there, or with no value yet, must a name break the tie. */
const PERSON =
  /^(user|owner|author|creator|sender|recipient|receiver|assignee|by|from|to|member|customer|buyer|seller|payer|payee|holder|actor|requester|reporter|reviewer|approver|inviter|invitee|follower|followee|friend|participant|host|guest|manager|uid)$/

/** The words of a column without its `id` and its numbers. */
export const stemOf = (column: string) =>
  wordsOf(column.replace(/\.(id|_id)$/, '')).filter((word) => !isIdName(word) && !/^\d/.test(word))

export const namesPerson = (column: string) => PERSON.test(stemOf(column).at(-1) ?? '')

/** Such as `order_id`, but not `id`. */
export const namesKey = (column: string) => isIdName(column) && stemOf(column).length > 0

/** How well a column's name fits a target: 2 for `order_id` and `orders`, and 1 for `doc_id` and `shared_documents`. */
export function fitOf(column: string, target: string): number {
  const [stem, words] = [stemOf(column), wordsOf(target)]
  if (stem.slice(-words.length).join() === words.join()) return 2
  const noun = stem.at(-1) ?? ''
  return Number(noun.length > 2 && nounOf(target).startsWith(noun))
}

/** Whether a column is named after a target's field, as `document_version` is. */
export const isNamedAfter = (column: string, target: string, field: string) =>
  wordsOf(column)
    .join()
    .endsWith([nounOf(target), ...wordsOf(field)].join())

/** Whether a column could be what a row with no id, or a user, is known by. */
export const namesRow = (column: string) =>
  isHandleName(column) || /^(name|username|login|email|mail|phone|path)$/.test(nounOf(column))

/** The target that a value such as `deal` or `App\Models\BlogPost` names. */
export const targetNamedBy = (value: Scalar, targets: readonly string[]) =>
  targets
    .filter((target) => fitOf(String(value), target) > 0)
    .sort((a, b) => fitOf(String(value), b) - fitOf(String(value), a) || b.length - a.length)[0]

const ANY_ROW = /^(entity|target|subject|object|item|record|resource|parent|ref|reference|source|related)$/

/** Whether `other` could say which target a key is of, as `entity_type` does for `entity_id`. */
export function namesTargetOf(other: string, column: string): boolean {
  const [words, stem] = [wordsOf(other), stemOf(column).join()]
  const isItsOwn = words.length === 1 ? ANY_ROW.test(stem) : words.slice(0, -1).join() === stem
  return other !== column && isItsOwn && /^(type|kind|model|table|class|collection)$/.test(words.at(-1) ?? '')
}

/** Whether a call gives a column's name that its tool's schema does not. A nested one must be declared as nested. */
export function namesFreely({ tool, args }: Attempt, column: string, tools: readonly ToolSpec[]): boolean {
  const { properties = {} } = tools.find(({ name }) => name === tool)?.inputSchema ?? {}
  const [field, isNested] = [column.split('.').at(-1) ?? '', column.includes('.')]
  const has = (whole: Json) => {
    const searched = isNested ? Object.values<Json>(Object(whole)) : whole
    return fieldsIn(searched).has(field) || textsIn(searched).includes(field)
  }
  return has(args) && !has(properties)
}
