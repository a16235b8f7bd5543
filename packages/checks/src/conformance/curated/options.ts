import { type Json, own, unique } from '@nil-bench/base'
import { messagesOf, storedRows } from '../../subject/candidates.ts'
import { prepareCall } from '../../subject/curated/calls.ts'
import type { Workbench } from '../../subject/workbench.ts'
import { cellsOf } from '../cells.ts'
import { isAt } from './places.ts'
import { variableArgs, withValues } from './vary.ts'
import type { Argument, Verb } from './verb.ts'

const WORD = /^\p{L}[\p{L}_-]{0,30}$/u
const MOST_TRIED = 24

/** Words that may be options: of the argument's field in `describe`, in stored rows, and before the verb's first commit. */
function wordsAround(bench: Workbench, { seen: [first] }: Verb, { places }: Argument): unknown[] {
  return places.flatMap((place) => [
    ...(own(bench.subject.skeleton.targets, place.target)?.fields.find(({ name }) => name === place.name)
      ?.options ?? []),
    ...cellsOf(first.asked).flatMap((cell) => (isAt(place, cell) ? cell.old : [])),
    ...storedRows(bench, place.target).map((row) => own(row, place.name)),
  ])
}

/** Finds the other options of each argument that is a choice, by asking for previews where `describe` lists none. */
export async function withOptions(bench: Workbench, verb: Verb): Promise<Verb> {
  for (const arg of variableArgs(verb)) {
    const { path, value, schema } = arg
    if (Array.isArray(schema.enum)) arg.options = schema.enum.filter((option) => option !== value)
    const call =
      arg.options.length === 0 &&
      typeof value === 'string' &&
      WORD.test(value) &&
      (await prepareCall(bench, verb.name))
    if (typeof call !== 'object') continue
    const ask = (option: Json) =>
      bench.client.propose(verb.name, withValues(call.args, new Map([[path, option]])))
    const answer = await ask('nosuchoption')
    // A refusal often lists what it would take.
    const listed =
      answer.kind === 'proposal' ? [] : messagesOf(answer).flatMap((text) => text.match(/[\p{L}_-]+/gu) ?? [])
    const words = unique([...wordsAround(bench, verb, arg), ...listed.reverse()].map(String))
    for (const word of words
      .filter((one) => WORD.test(one) && ![value, 'null', 'undefined'].includes(one))
      .slice(0, MOST_TRIED))
      if (answer.kind !== 'proposal' && (await ask(word)).kind === 'proposal') arg.options.push(word)
    await bench.lookFor(() => false)
  }
  return verb
}
