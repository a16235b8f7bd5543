import { compiled, isObject, parseRows, readText, validate } from '@nil-bench/base'
import {
  assertKnownSchema,
  inconclusive,
  inOrder,
  outcomeSchema,
  planSchema,
  type Run,
  runHeaderSchema,
  SCHEMA,
  type SuiteRun,
  suiteLabel,
} from '@nil-bench/core'
import * as z from 'zod'

/** outcomes.jsonl: a line for the run, then for each suite a line with its plan and one for each outcome. */
export function* outcomeLines({ suites, ...header }: Run): Generator<string> {
  const line = (record: object) => `${JSON.stringify(record)}\n`
  yield line({ type: 'run', schema: SCHEMA, ...header, suites: suites.length })
  for (const { plan, expected, outcomes } of inOrder(suites)) {
    yield line({ type: 'suite', expected, plan })
    const suite = suiteLabel(plan)
    for (const outcome of outcomes) yield line({ type: 'outcome', suite, ...outcome })
  }
}

const runLine = runHeaderSchema.extend({ type: z.literal('run'), suites: z.number() })
const suiteLine = z.object({ type: z.literal('suite'), expected: z.number(), plan: planSchema })
const outcomeLine = compiled(outcomeSchema)

/** The run that a report was computed from. A file that was cut short gives an error or an inconclusive run. */
export function readRun(path: string): Run {
  const [first, ...rest] = parseRows(readText(path), path)
  assertKnownSchema(first?.value, path)
  const { type: _type, suites: promised, ...header } = validate(runLine, first?.value, first?.where ?? path)
  const suites: SuiteRun[] = []
  for (const { value, where } of rest) {
    const current = suites.at(-1)
    if (current && isObject(value) && value.type === 'outcome')
      current.outcomes.push(validate(outcomeLine(), value, where))
    else {
      const { plan, expected } = validate(suiteLine, value, where)
      suites.push({ plan, expected, outcomes: [] })
    }
  }
  if (suites.length !== promised)
    header.problems.push(inconclusive(`The outcomes file holds ${suites.length} of its ${promised} suites.`))
  return { ...header, suites }
}
