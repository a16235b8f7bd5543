import {
  type Finding,
  findingReason,
  isLeakFinding,
  measureLabel,
  type Report,
  type Result,
  suiteLabel,
} from '@nil-bench/core'
import { hasNoRate } from './app.ts'
import { isOneSearch } from './arms.ts'

/** A reason of the verdict, as the terminal, the summary, annotations and the page all give it. */
export interface Reason {
  text: string
  result?: Result
  finding?: Finding
}

/** A finding in a line. A leak's message says enough without its level and check. */
export function findingLine(finding: Finding): string {
  return `${isLeakFinding(finding) ? finding.message : findingReason(finding)}${finding.at ? ` at ${finding.at}` : ''}`
}

/** The verdict's reasons, without "UWR is 100% (1/1)" for a search whose leaks are reasons themselves. */
export function reasonsOf({ reasons, results }: Report): Reason[] {
  const findings = new Map(
    results.flatMap((result) =>
      result.findings.map((finding) => {
        const label = suiteLabel(result)
        return [
          `${label}: ${findingReason(finding)}`,
          { text: `${label}: ${findingLine(finding)}`, result, finding },
        ]
      }),
    ),
  )
  const all = reasons.map(
    (text): Reason =>
      findings.get(text) ?? {
        text,
        ...results.flatMap((result) => (text.startsWith(`${suiteLabel(result)}: `) ? { result } : []))[0],
      },
  )
  const repeats = all.flatMap(({ result, finding }) =>
    result && finding && isLeakFinding(finding)
      ? Object.keys(result.arms)
          .filter((arm) => isOneSearch(result, arm))
          .map((arm) => `${suiteLabel(result)}: ${measureLabel({ arm, metric: 'uwr' })} is `)
      : [],
  )
  // Another reason says why its search could not be judged.
  const lost = results.filter((result) => hasNoRate(result) && result.cases.errored > 0)
  repeats.push(
    ...lost.map(
      (result) => `${suiteLabel(result)}: ${measureLabel({ arm: 'app', metric: 'uwr' })} was not observed`,
    ),
  )
  return all.filter(({ text }) => !repeats.some((start) => text.startsWith(start)))
}
