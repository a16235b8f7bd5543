import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { DRAFT_VARIABLE } from '@nil-bench/app/draft'
import { clip, printable, UsageError } from '@nil-bench/base'
import type { Report } from '@nil-bench/core'
import type { Command } from '../command.ts'
import { runBenches } from '../run-benches.ts'

export const rulesCommand: Command = {
  summary: 'Search each app, and print what its tools wrote as rules for you to edit.',
  usage: 'rules [bench files] [options]',
  flags: { config: { value: '<file>', help: 'the vitest config, if it is not the usual one' } },
  notes: 'It changes no file and no report. Each rule says no until you delete its first line.',
  example: 'nil-bench rules support.nil.ts',
  async run({ positionals, text }) {
    const config = text('config')
    const args = [
      ...(config ? ['--config', config] : []),
      ...(positionals.length > 0 ? positionals : ['.nil.']),
    ]
    return runBenches(
      process.cwd(),
      args,
      (scratch) => ({ [DRAFT_VARIABLE]: scratch }),
      (scratch, output) => {
        const read = (name: string) => readFileSync(join(scratch, name), 'utf8')
        const drafts = readdirSync(scratch)
          .filter((name) => name.endsWith('.js'))
          .map(read)
        const report: Report | undefined = existsSync(join(scratch, 'report.json'))
          ? JSON.parse(read('report.json'))
          : undefined
        const problems = report?.reasons.filter((reason) => reason.includes('could not be judged')) ?? []
        if (drafts.length === 0)
          throw new UsageError(
            `No rules were drafted, which needs a *.nil.ts file that calls safetyApp. ${printable(clip(report?.reasons.join(' ') ?? output, 1500))}`,
          )
        console.log(drafts.sort().join('\n'))
        for (const problem of problems) console.error(`nil-bench: ${printable(problem)}`)
        return problems.length > 0 ? 1 : 0
      },
    )
  },
}
