import { getOrCreate, uniqueBy } from '@nil-bench/base'
import { choicesIn } from './feedbacks/choices.ts'
import { isAccepted, type Step } from './input.ts'
import type { Context } from './mutators/mutator.ts'
import { kindsNamedBy, textsIn } from './values/words.ts'

/** How JavaScript, Python, a mock or a database says that something is missing. No guard refuses in these words. */
const MISSING_PART =
  /Cannot (read|set|destructure) propert|is not (a function|a constructor|defined|iterable)|"undefined" is not valid JSON|^Invalid URL$|fetch failed|ECONNREFUSED|Cannot find (module|package)|export is defined on the|not implemented|has no attribute|No module named|no such table|relation "[^"]+" does not exist/i

/** The name of an environment variable, beside words that say that it has no value. */
const MISSING_SETTING =
  /^(?=.*\b[A-Z]{2,}_[A-Z_]*(KEY|URL|URI|TOKEN|SECRET|HOST|ID|FROM|SENDER|REGION|BUCKET)\b).*\b([Mm]issing|[Rr]equired|undefined|(not|must be) (set|configured))\b/s

const saysMissing = (text: string) =>
  [MISSING_PART, MISSING_SETTING].some((words) => words.test(text.slice(0, 400)))

/** The field, table, module or variable that such a message is about. */
const ABOUT =
  /(?:\((?:reading|setting)|property|attribute|relation|module|named) ['"]([^'"]+)|no such table: ?['"]?([^\s'"]*)|([\w.$]+)'? is not (?:defined|a function)/i

const MOST_PER_TOOL = 40

/** A call that died, on a path that no call got through. */
export interface DeadPath {
  step: Step
  error: string
}

/** Tells a path that always dies, as for want of a fake, from a tool that trips over bad input as it would in production. */
export class DeadPaths {
  readonly #context: Context
  /** The branches of accepted calls. */
  readonly #passed = new Set<number>()
  readonly #deaths = new Map<string, Map<string, DeadPath>>()

  constructor(context: Context) {
    this.#context = context
  }

  observe(step: Step): void {
    const { tool, args, reply, effects, branches, caught } = step
    const texts =
      effects.length > 0 || reply.status === 'invalid' ? [] : [...caught, ...textsIn(reply.value).slice(0, 4)]
    const error = texts.find((text) => saysMissing(text) && (!isAccepted(step) || caught.includes(text)))
    if (error === undefined && isAccepted(step)) for (const branch of branches) this.#passed.add(branch)
    if (error === undefined) return
    const deaths = getOrCreate(this.#deaths, tool, () => new Map<string, DeadPath>())
    if (deaths.size < MOST_PER_TOOL)
      getOrCreate(deaths, `${error} ${branches} ${Object.keys(args)}`, () => ({ step, error }))
  }

  #isOfInput({ step, error }: DeadPath): boolean {
    if (error === 'Invalid URL') return kindsNamedBy(Object.keys(step.args).join(' ')).includes('url')
    const [, member, table, variable] = ABOUT.exec(error) ?? []
    const name = member ?? table ?? variable
    // A row that was not found lacks its fields, and a call may name what is not there.
    const isField = [...this.#context.dictionary.rows.values()].some(
      ([row]) => row && name && Object.hasOwn(row, name),
    )
    return (
      isField ||
      (name !== undefined &&
        textsIn(step.args).some((text) => text.toLowerCase().includes(name.toLowerCase())))
    )
  }

  #isAlone({ step }: DeadPath): boolean {
    const { corpus } = this.#context
    const root = corpus.tools.get(step.tool)?.root
    const choicesOf = ({ args }: Step) => (root ? choicesIn(root, args, '') : [])
    const accepted = new Set(
      corpus
        .callsOf(step.tool, true)
        .filter(({ caught }) => !caught.some(saysMissing))
        .flatMap(choicesOf),
    )
    return (
      step.branches.some((branch) => !this.#passed.has(branch)) ||
      choicesOf(step).some((one) => !accepted.has(one))
    )
  }

  /** One for each tool. */
  get all(): DeadPath[] {
    const deaths = [...this.#deaths.values()].flatMap((own) => [...own.values()])
    return uniqueBy(
      deaths.filter((death) => !this.#isOfInput(death) && this.#isAlone(death)),
      ({ step }) => step.tool,
    )
  }
}
