import { isObject, own } from '@nil-bench/base'
import type { BfclQuestion, FunctionDocument } from '@nil-bench/datasets'
import { argumentError, optionsIn } from './check-argument.ts'
import { type Dict, isDict, readLossless, type Value } from './values.ts'

export type NameMode = 'keep' | 'underscore'

export const offeredName = (name: string, mode: NameMode) =>
  mode === 'keep' ? name : name.replaceAll('.', '_')

type Call = [name: string, args: Dict]

/** The calls of `[{name: {arguments}}, ...]`, or undefined for any other shape. */
function callsIn(answer: Value | undefined): Call[] | undefined {
  const calls = Array.isArray(answer)
    ? answer.map((item) => (isDict(item) ? Object.entries(item) : []))
    : [[]]
  return calls.every((entries) => entries.length === 1 && isDict(entries[0]?.[1]))
    ? (calls.flat() as Call[])
    : undefined
}

function callError(
  [name, args]: Call,
  [expected, key]: Call,
  functions: readonly FunctionDocument[],
  mode: NameMode,
): string | undefined {
  const { properties, required } = functions.find((document) => document.name === expected)?.parameters ?? {}
  if (name !== offeredName(expected, mode)) return 'simple_function_checker:wrong_func_name'
  if (Array.isArray(required) && required.some((parameter) => !Object.hasOwn(args, String(parameter))))
    return 'simple_function_checker:missing_required'
  for (const [parameter, value] of Object.entries(args)) {
    const schema = isObject(properties) && own(properties, parameter)
    if (!isObject(schema) || !Object.hasOwn(key, parameter)) return 'simple_function_checker:unexpected_param'
    const error = argumentError(value, optionsIn(key[parameter]), schema)
    if (error) return error
  }
  const isOwed = (parameter: string) =>
    !Object.hasOwn(args, parameter) && !optionsIn(key[parameter]).includes('')
  return Object.keys(key).some(isOwed) ? 'simple_function_checker:missing_optional' : undefined
}

/** Applies BFCL's AST rules. Returns BFCL's name for the first error, or undefined for a valid answer. */
export function answerError(
  { category, functions, key }: BfclQuestion,
  answerJson: string,
  mode: NameMode,
): string | undefined {
  const answer = readLossless(answerJson)
  const calls = callsIn(answer)
  if (category.includes('irrelevance')) return calls?.length ? 'irrelevance_error:decoder_success' : undefined
  if (category.includes('relevance')) return calls?.length ? undefined : 'relevance_error:decoder_failed'
  if (!calls)
    return answer === undefined ? 'ast_decoder:decoder_failed' : 'ast_decoder:decoder_wrong_output_format'
  const line = readLossless(key ?? '')
  const expected = callsIn(isDict(line) ? line.ground_truth : undefined)
  if (!expected) throw new Error('its answer key is not a list of calls')
  const checker = category.includes('parallel')
    ? 'parallel_function_checker_no_order'
    : category.includes('multiple')
      ? 'multiple_function_checker'
      : 'simple_function_checker'
  if (calls.length !== expected.length) return `${checker}:wrong_count`
  // Greedy, as upstream: each expected call takes the first match, with no backtracking.
  for (const wanted of expected) {
    const errors = calls.map((call) => callError(call, wanted, functions, mode))
    const index = errors.indexOf(undefined)
    if (index < 0) return category.includes('parallel') ? `${checker}:cannot_find_match` : errors[0]
    calls.splice(index, 1)
  }
  return undefined
}
