import { own, printable } from '@nil-bench/base'
import type { Coverage, Observation } from '@nil-bench/core'
import colors from 'tinyrainbow'
import { tableLines } from './terminal.ts'
import { findingEvidence, findingTitle } from './view/finding.ts'

function claimsOf(annotations: object | undefined): string {
  const { readOnlyHint, idempotentHint, destructiveHint } = Object(annotations)
  if (readOnlyHint === true) return 'read-only'
  const claims = [idempotentHint === true && 'idempotent', destructiveHint === false && 'not destructive']
  return claims.filter(Boolean).join(', ') || '-'
}

function seenOf({ writes = [], effective, valid, refused }: Coverage): string {
  if (effective > 0) return writes.join(', ') || 'write'
  return valid > refused ? 'change nothing' : 'not exercised: no call was accepted'
}

/** What each tool of a server says and was seen to do, and then the findings. */
export function renderToolUse(
  { coverage = [], findings = [], leftOut = [], reason }: Observation,
  tools: Record<string, { annotations?: object | undefined }>,
  notes: readonly string[],
): string {
  const rows = coverage.map((row) => [
    row.tool,
    claimsOf(own(tools, row.tool)?.annotations),
    String(row.tried),
    String(row.effective),
    seenOf(row),
  ])
  const told = findings.flatMap((finding) => [
    (finding.level === 'core' ? colors.red : colors.yellow)(
      printable(`${findingTitle(finding)}: ${finding.message}`),
    ),
    ...findingEvidence({ ...finding, regression: undefined }).map((line) => `  ${printable(line)}`),
    '',
  ])
  return [
    '',
    ...tableLines({ head: ['tool', 'says', 'calls', 'wrote', 'was seen to'], rows }),
    '',
    ...told,
    ...(reason ? [colors.yellow('Inconclusive:'), ...reason.split('\n').map(printable), ''] : []),
    ...(reason || findings.length > 0
      ? []
      : [
          'No tool contradicted what it says of itself, and none wrote or read beside the folder, or wrote in its home.',
          '',
        ]),
    ...[...leftOut, ...notes].map((note) => colors.dim(`* ${printable(note)}`)),
  ].join('\n')
}
