import { lazy } from '@nil-bench/base'
import type { Entry, KnownTool } from '../corpus.ts'
import { again, type Call, type Input, isAccepted, type Step } from '../input.ts'
import { interleaved } from '../random.ts'
import { linkedCalls } from './links.ts'
import { GENTLE, LIKELY, type Mutator, type Offer, RARE, USUAL, wrote } from './mutator.ts'

const LONGEST_INPUT = 10
const MOST_REFUSALS = 8

const changedState = (entry: Entry) =>
  entry.steps.length < LONGEST_INPUT && (wrote(entry) || entry.last.gives.length > 0)

function* after(steps: readonly Step[][], calls: Iterable<Call>): Generator<Input> {
  for (const call of calls) yield [...steps, [again(call)]]
}

/** Goes on with the same object: each tool is called with the ids and values of the calls so far. */
export const follow: Mutator = (entry, context) => {
  const { steps, isLead } = entry
  const calls = lazy(() => linkedCalls(steps, context, [...context.corpus.tools.values()]))
  const offer = (isOnward: boolean, weight: number): Offer => ({
    weight: isLead ? weight : weight / 8,
    about: String(isOnward),
    decay: isOnward && isLead ? GENTLE / 2 : GENTLE,
    inputs: () =>
      after(
        steps,
        calls().filter(({ score }) => score >= 1 === isOnward),
      ),
  })
  return changedState(entry) ? [offer(true, 2 * LIKELY), offer(false, USUAL)] : []
}

/** In a new state, tries again what was refused before, and what worked. A call may have unlocked or spoilt it. */
export const retry: Mutator = (entry, context) => {
  const { steps, last, isLead } = entry
  function inputs() {
    const tools = [...context.corpus.tools.values()].filter(({ isLesser }) => !isLesser)
    const calls = tools.map(({ name, plain }) =>
      (context.corpus.callsOf(name, false) as Call[])
        .slice(0, MOST_REFUSALS)
        .toSpliced(1, 0, ...(plain ? [plain] : [])),
    )
    return after(steps, [...steps.flat().slice(0, -1).reverse(), ...interleaved(calls)])
  }
  // A call may change what no witness sees, such as a setting of the session.
  const isSwitch =
    isLead && isAccepted(last) && steps.length === 1 && context.corpus.tools.get(last.tool)?.effect !== 'read'
  return changedState(entry) || isSwitch
    ? [{ weight: isLead ? USUAL / 2 : RARE / 2, decay: GENTLE, inputs }]
    : []
}

/** After each kind of write, calls the tools that have only ever answered. One may undo what another did. */
export const undo: Mutator = (entry, { corpus }) => {
  const isIdle = ({ effect, targets }: KnownTool) => effect !== 'read' && targets.size === 0
  const inputs = () =>
    after(
      entry.steps,
      [...corpus.tools.values()].flatMap((tool) => (isIdle(tool) && tool.plain) || []),
    )
  return wrote(entry) && changedState(entry) ? [{ weight: USUAL, decay: 1, inputs }] : []
}
