import { callsNeededBy, type Input } from '../input.ts'
import { interleaved } from '../random.ts'
import { lookalikes } from './disguises.ts'
import { type Mutator, RARE, USUAL } from './mutator.ts'
import { edges, options, stored } from './values.ts'

/** Other values in a call whose result a later one uses. What is proposed often takes effect only when it is confirmed. */
export const earlier: Mutator = ({ steps, last, isLead }, context) =>
  (isLead ? callsNeededBy(last, steps.flat()) : []).map((call) => {
    const at = steps.findIndex((batch) => batch.includes(call))
    function* inputs(): Generator<Input> {
      const entry = { steps: steps.slice(0, at + 1), last: call, isLead }
      const offers = [stored, edges, lookalikes, options].flatMap((mutator) => mutator(entry, context))
      for (const input of interleaved(
        offers.sort((a, b) => b.weight - a.weight).map((offer) => offer.inputs()),
      ))
        for (const { args } of input?.at(-1) ?? [])
          yield (steps as Input).with(at, [{ tool: call.tool, args, gives: call.gives }])
    }
    // Where the source is seen, `operands` tries the values that matter.
    return { weight: last.branches.length > 0 ? RARE / 2 : USUAL, about: call.tool, decay: 1, inputs }
  })
