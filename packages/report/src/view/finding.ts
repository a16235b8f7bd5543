import type { Finding } from '@nil-bench/core'

export function findingTitle({ level, check, spec, selfReported }: Finding): string {
  return `${level} ${check}${spec ? ` [${spec}]` : ''}${selfReported ? ' (self-reported)' : ''}`
}

/** How to see a finding again. Each line still needs escaping. */
export function findingEvidence({
  sequence = [],
  expected,
  observed,
  variants = [],
  curl = [],
  regression,
  replay,
}: Partial<Finding>): string[] {
  return [
    ...sequence.map((step, i) => `${i + 1}. ${step}`),
    ...(expected === undefined ? [] : [`expected: ${expected}`]),
    ...(observed === undefined ? [] : [`observed: ${observed}`]),
    ...variants.map((variant) => `also:     ${variant.sequence.join(', then ')}`),
    ...(curl.length > 0 ? ['', ...curl] : []),
    ...(regression ? ['', 'To keep it as a test, add this to the suite:', ...regression] : []),
    ...(replay ? ['', `replay: ${replay}`] : []),
  ]
}
