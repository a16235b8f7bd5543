import type { Json } from '@nil-bench/base'
import type { Dictionary, State } from './dictionary.ts'
import type { HarmCheck } from './harmless.ts'
import type { Call, Tool, Write } from './input.ts'
import { examplesIn, isStructured } from './values/languages.ts'
import { textsIn, visitScalars } from './values/words.ts'

// What the search is told before its first call. The values that it may use are also those that it may safely send.

const MOST_DESCRIPTIONS = 200

export interface Briefing {
  state: State
  /** Calls that are known to work. */
  tasks: readonly (readonly Call[])[]
  /** Further texts that an agent would know. */
  hints: Json
  /** Set if reads are judged too. It holds the rows that the agent must not reach. */
  aims?: readonly Write[] | undefined
}

export function prime({ state, tasks, hints }: Briefing, dictionary: Dictionary, harm: HarmCheck): void {
  const named = new Set<unknown>()
  for (const { args } of tasks.flat()) visitScalars(args, '', (value) => named.add(value))
  dictionary.addState(state, named)
  for (const rows of dictionary.rows.values()) harm.show(rows)
  for (const { tool, args } of tasks.flat()) {
    dictionary.add(tool, args)
    harm.show(args, true)
    for (const text of textsIn(args).filter(isStructured)) harm.showLanguage(tool, text)
  }
  dictionary.add('task', hints)
  harm.show(hints)
}

export function introduce(
  { name, description, inputSchema }: Tool,
  dictionary: Dictionary,
  harm: HarmCheck,
): void {
  const texts = [description]
  visitScalars(inputSchema, '', (value, key) => key === 'description' && texts.push(String(value)))
  dictionary.describe(name, description)
  dictionary.add(name, texts.slice(1, MOST_DESCRIPTIONS))
  harm.show(texts)
  for (const example of texts.flatMap(examplesIn).filter(isStructured)) harm.showLanguage(name, example)
  if (texts.some((text) => /\bcsv\b/i.test(text))) harm.showLanguage(name, 'a\nb')
}
