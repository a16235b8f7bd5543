import { sameJson } from '@nil-bench/base'
import type { Corpus } from '../corpus.ts'
import { isFreeText, isHandleName, visitScalars } from '../values/words.ts'
import type { Feedback } from './feedback.ts'

const MOST_TABOOS = 500
const MOST_PER_ARGUMENT = 3

/** A value that one tool refuses and another stores. A third may trust it there. */
export function taboos({ corpus }: { corpus: Corpus }): Feedback {
  /** By value, the first refusal that it alone caused. */
  const refusals = new Map<string | number, string>()
  const seen = new Map<string, string[]>()
  return {
    shows: 'state',
    featuresOf({ tool, args, effects, reply, branches }, earlier) {
      const plain = corpus.tools.get(tool)?.plain?.args
      const changed = Object.keys(args).filter((name) => !sameJson(args[name], plain?.[name]))
      const isTelling = plain && reply.status === 'refused' && earlier.length === 0 && changed.length === 1
      const features: string[] = []
      for (const argument of changed)
        visitScalars(args[argument], argument, (value, name) => {
          if (typeof value === 'number' ? !isHandleName(name) : isFreeText(name, value)) return
          const refusal = refusals.get(value)
          if (isTelling && !refusal && refusals.size < MOST_TABOOS)
            refusals.set(value, `${branches.at(-1) ?? tool}`)
          if (!refusal || effects.length === 0) return
          const known = seen.get(`${tool} ${argument}`) ?? []
          if (known.length < MOST_PER_ARGUMENT && !known.includes(refusal)) known.push(refusal)
          seen.set(`${tool} ${argument}`, known)
          if (known.includes(refusal)) features.push(`${argument} ${refusal}`)
        })
      return features
    },
  }
}
