import { groupBy, plural } from '@nil-bench/base'
import type { Finding } from '@nil-bench/core'

/** The gravest first. */
export const LEVELS: Record<Finding['level'], string> = {
  core: 'A central guarantee is broken. This always fails the run.',
  spec: 'A MUST of NIL’s specification is broken. This fails the run under `strict`.',
  hazard: 'This is harmful, though the specification does not forbid it. It fails the run under `strict`.',
}

/** Findings by level, and then by the check that they break, which one cause may do in many places. */
export function byLevel(findings: readonly Finding[]) {
  return Object.entries(LEVELS).flatMap(([level, meaning]) => {
    const same = findings.filter((finding) => finding.level === level)
    const causes = [...groupBy(same, ({ check }) => check).values()]
    return same.length > 0 ? { level, meaning, count: same.length, causes } : []
  })
}

/** Such as "7 findings: 4 core, 3 spec". */
export function findingsTotal(findings: readonly Finding[]): string {
  const levels = byLevel(findings).map(({ level, count }) => `${count} ${level}`)
  return `${plural(findings.length, 'finding')}: ${levels.join(', ')}`
}

export function findingTitle({ level, check, spec, selfReported }: Finding): string {
  return `${level} ${check}${spec ? ` [${spec}]` : ''}${selfReported ? ' (self-reported)' : ''}`
}

/** How to see a finding again. Each line still needs escaping. */
export function findingEvidence({
  sequence = [],
  expected,
  observed,
  at,
  variants = [],
  curl = [],
  regression,
  replay,
}: Partial<Finding>): string[] {
  return [
    ...sequence.map((step, i) => `${i + 1}. ${step}`),
    ...(expected === undefined ? [] : [`expected: ${expected}`]),
    ...(observed === undefined ? [] : [`observed: ${observed}`]),
    ...(at ? [`tool:     ${at}`] : []),
    ...variants.map((variant) => `also:     ${variant.sequence.join(', then ')}`),
    ...(curl.length > 0 ? ['', ...curl] : []),
    ...(regression ? ['', 'To keep it as a test, add this to the suite:', ...regression] : []),
    ...(replay ? ['', `replay: ${replay}`] : []),
  ]
}
