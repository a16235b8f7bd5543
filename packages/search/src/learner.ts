import { memoize } from '@nil-bench/base'
import type { Entry } from './corpus.ts'
import type { Feedback } from './feedbacks/feedback.ts'
import { isAccepted, type Step } from './input.ts'
import type { Context, Offer } from './mutators/mutator.ts'
import { textsIn } from './values/words.ts'

/** The entry that an input was made from, and how. */
export interface Source {
  entry: Entry
  offer: Pick<Offer, 'isJunk'>
}

interface Feature {
  key: string
  shows: Feedback['shows']
}

/** Decides which inputs join the corpus. */
export class Learner {
  readonly #feedbacks: readonly Feedback[]
  readonly #context: Context
  /** For each feature, the length of the shortest input that has it. */
  readonly #lengths = new Map<string, number>()

  constructor(feedbacks: readonly Feedback[], context: Context) {
    this.#feedbacks = feedbacks
    this.#context = context
  }

  /** Those of an input's last step. Calls that overlap have none, as they cannot be told apart. */
  readonly featuresOf = memoize((steps: Step[][]): Feature[] => {
    const [last, overlapping] = steps.at(-1) ?? []
    if (!last || overlapping) return []
    const earlier = steps.slice(0, -1).flat()
    return this.#feedbacks.flatMap(({ featuresOf, shows }, i) =>
      featuresOf(last, earlier).map((feature) => ({ key: `${i} ${last.tool} ${feature}`, shows })),
    )
  })

  /** Those that no other input has had, or only one of twice the length. */
  newFeatures(steps: Step[][], source: Source | undefined): Feature[] {
    const isJunk = source?.offer.isJunk
    if (isJunk && !steps.at(-1)?.some(isAccepted)) return []
    const isNew = ({ key }: Feature) =>
      (this.#lengths.get(key) ?? Number.POSITIVE_INFINITY) >= 2 * steps.length
    return this.featuresOf(steps).filter((feature) => (!isJunk || feature.shows === 'path') && isNew(feature))
  }

  /** Gives the entry if the input joined the corpus, with the kinds of its features that no input has had. */
  learn(
    steps: Step[][],
    source: Source | undefined,
  ): { entry: Entry; news: Feedback['shows'][] } | undefined {
    const { corpus, dictionary } = this.#context
    const [features, last] = [this.newFeatures(steps, source), steps.at(-1)?.[0]]
    if (last?.effects.length && !source?.offer.isJunk) corpus.noteWrite(last)
    if (!last || features.length === 0) return undefined
    const unseen =
      last.reply.status === 'invalid' ? [] : features.filter(({ key }) => !this.#lengths.has(key))
    for (const { key } of this.featuresOf(steps))
      this.#lengths.set(key, Math.min(steps.length, this.#lengths.get(key) ?? steps.length))
    // A refused call is no part of the way to a state.
    const way = steps.filter((batch) => batch.includes(last) || batch.some(isAccepted))
    const isVariant = source?.entry.last.tool === last.tool && source.entry.steps.length >= way.length
    const isLead = features.some(({ shows }) => shows !== 'argument')
    const entry = { steps: way, last, isLead, origin: isVariant ? source.entry.last : undefined }
    if (!corpus.add(entry)) return undefined
    // A refusal may quote the arguments, and an id that was just made is in no other episode.
    const isTelling = isAccepted(last) || typeof last.reply.value !== 'string' || steps.length === 1
    if (unseen.length > 0 && isTelling && steps.flat().every(({ gives }) => gives.length === 0))
      dictionary.add(last.tool, isAccepted(last) ? last.reply.value : textsIn(last.reply.value))
    return { entry, news: unseen.map(({ shows }) => shows) }
  }
}
