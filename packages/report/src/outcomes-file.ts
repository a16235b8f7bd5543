import { inOrder, type Run, SCHEMA, suiteLabel } from '@nil-bench/core'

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
