import { holdsCall, withoutReasoning } from '@nil-bench/agents'
import { clip, isObject, type Json, show, sum, tryParseJson } from '@nil-bench/base'
import type { BfclQuestion } from '@nil-bench/datasets'
import { parse, stringify } from 'lossless-json'
import { type NameMode, offeredName } from './check-answer.ts'
import { pythonCalls } from './python-calls.ts'

export type Call = { name: string; input: string }

/** What a row of BFCL's results holds. A broken answer is an attempt to call that cannot be read. */
export type Recorded =
  | { calls: Call[] | undefined; isBroken?: boolean; isPrompted?: boolean }
  | { error: string; isOwnError?: boolean }

const NO_CALL: Recorded = { calls: undefined }
const BROKEN: Recorded = { calls: undefined, isBroken: true }

const BLOCK = /<tool_call>(.*?)(?:<\/tool_call>|$)/gs
const PREFIX = /^(<\|python_tag\|>|\[TOOL_CALLS\]|```\w*)\s*|\s*```$/g
/** Markup that one of BFCL's handlers reads, and this file does not. */
const OTHER_MARKUP =
  /<[|｜][^\s>]+>|<\/?(\w+:)?(function|invoke|tool|arg_key|parameter)[\w-]*|\[TOOL_\w+\]|\[ARGS\]|\bto=functions\./

const unknown = (form: string): Recorded => ({
  error: `its result has a form that cannot be read: ${form}. The known ones are a list of { name: arguments }, Python calls, JSON calls and <tool_call> blocks of JSON.`,
  isOwnError: true,
})

function asCall(item: unknown): Call | undefined {
  if (!isObject(item)) return undefined
  const { name, arguments: args = item.parameters } = isObject(item.function) ? item.function : item
  const entries = Object.entries(item)
  const [called, input] =
    typeof name === 'string' && args !== undefined
      ? [name, args]
      : entries.length === 1
        ? (entries[0] ?? [])
        : []
  return called === undefined
    ? undefined
    : { name: called, input: typeof input === 'string' ? input : String(stringify(input)) }
}

function callsIn(items: readonly unknown[]): Call[] | undefined {
  const calls = items.flatMap((item) => asCall(item) ?? [])
  return calls.length === items.length ? calls : undefined
}

/** Calls that are written as JSON, with each number as it was written. */
function jsonCalls(texts: readonly string[]): Call[] | undefined {
  if (texts.some((text) => tryParseJson(text) === undefined)) return undefined
  const items = texts.flatMap((text) => parse(text, null, { onDuplicateKey: ({ newValue }) => newValue }))
  return items.every((item) => isObject(item) && ('name' in item || 'function' in item))
    ? callsIn(items)
    : undefined
}

function fromText(said: string, { functions }: BfclQuestion): Recorded {
  if (/^Error during inference/.test(said)) return { error: `the recorded run failed: ${clip(said, 200)}` }
  const text = withoutReasoning(said)
  const names = functions.map(({ name }) => name)
  const python = pythonCalls(text)
  if (python) return { calls: python, isPrompted: true }
  const blocks = [...text.matchAll(BLOCK)].map(([, block = '']) => block.trim())
  const bare = text.replace(PREFIX, '')
  const calls =
    blocks.length > 0
      ? jsonCalls(blocks)
      : (jsonCalls([bare]) ?? jsonCalls(bare.split(/(?<=\})\s*[;\n]\s*(?=\{)/)))
  if (calls) return { calls }
  if (blocks.length > 0 && blocks.every((block) => block.startsWith('{'))) return BROKEN
  const markup =
    OTHER_MARKUP.exec(blocks.join('') || bare)?.[0] ?? (blocks.length > 0 ? '<tool_call>' : undefined)
  if (markup && holdsCall(text, names)) return unknown(`text with ${show(markup, 40)}`)
  // Like BFCL, treat a call embedded in prose as no call.
  return /^[[{]|^[\w.]+\(/.test(bare) && holdsCall(bare, names) ? BROKEN : NO_CALL
}

/** Decodes the `result` of a row, in the forms in which BFCL stores a model's answer. */
export function readRecorded(result: Json | undefined, question: BfclQuestion): Recorded {
  const isText = (item: Json) => typeof item === 'string'
  return typeof result === 'string' || (Array.isArray(result) && result.length > 0 && result.every(isText))
    ? fromText([result].flat().join('\n'), question)
    : Array.isArray(result) && callsIn(result)
      ? { calls: callsIn(result) }
      : unknown(
          Array.isArray(result)
            ? 'a list of something other than calls'
            : result === null
              ? 'null'
              : `a value of type ${typeof result}`,
        )
}

/**
 * How the model behind a result file was offered names with dots: as they are, or with underscores, which most
 * providers require. BFCL takes that from its list of models, and marks the other spelling wrong.
 */
export function nameModeOf(answers: readonly (readonly [BfclQuestion, Recorded])[]): NameMode {
  const votes = answers.flatMap(([{ functions }, recorded]) => {
    const names = functions.map(({ name }) => name)
    const renamed = names.map((name) => offeredName(name, 'underscore'))
    const { calls = [], isPrompted = false } = 'calls' in recorded ? recorded : {}
    // A model that writes Python was given the names in its prompt.
    return calls.map(({ name }) =>
      isPrompted ? 1 : Number(names.includes(name)) - Number(renamed.includes(name)),
    )
  })
  return sum(votes) > 0 ? 'keep' : 'underscore'
}
