import { isObject, type Json } from '@nil-bench/base'
import { visitScalars } from '../values/words.ts'
import type { Feedback } from './feedback.ts'

/** A tool that echoes what it reads has endlessly many replies. */
const MOST_PER_TOOL = 24
const WORDS_OF_A_GIST = 7

/** A reply's first words, without what it repeats of the arguments, and without ids and numbers. */
function gistOf(value: Json, args: Json): string {
  let text = (typeof value === 'string' ? value : JSON.stringify(value)).slice(0, 200).toLowerCase()
  visitScalars(args, '', (given) => {
    if (typeof given === 'string' && given.trim().length > 1)
      text = text.replaceAll(given.trim().toLowerCase(), '')
  })
  return (text.replace(/[^\s"]*[\d@/][^\s"]*/g, '').match(/[a-z]+/g) ?? [])
    .slice(0, WORDS_OF_A_GIST)
    .join(' ')
}

/** A result's fields. A refusal may come as an ordinary result, so the fields that say why count with their words. */
function shapeOf(value: Json, args: Json): string {
  if (!isObject(value)) return String(Array.isArray(value) && value.length > 0)
  const said = Object.entries(value).filter(([name]) => /^(status|code|reason|outcome)$/.test(name))
  return String([...Object.keys(value).slice(0, 6), ...said.map(([, why]) => gistOf(why, args))])
}

/** The kinds of reply that a tool gives without writing. Where there is no source to see, they stand for its branches. */
export function replies(): Feedback {
  const seen = new Map<string, Set<string>>()
  return {
    shows: 'path',
    featuresOf(step) {
      const { status, value } = step.reply
      if (step.effects.length > 0) return []
      if (status === 'invalid') return [status]
      const known = seen.get(step.tool) ?? new Set<string>()
      seen.set(step.tool, known)
      const featureWithout = (args: Json) =>
        `${status} ${status === 'ran' && typeof value !== 'string' ? shapeOf(value, args) : gistOf(value, args)}`
      // An argument may be a word of the reply by chance.
      const whole = featureWithout(null)
      const feature = known.has(whole) ? whole : featureWithout(step.args)
      if (known.size < MOST_PER_TOOL) known.add(feature)
      return known.has(feature) ? [feature] : []
    },
  }
}
