import { join } from 'node:path'
import { messageOf, NoAnswerError, printable, UsageError, writeAtomically } from '@nil-bench/base'
import { connectInProcess, referenceAdapter } from '@nil-bench/checks/subject'
import { NilClient, type Skeleton } from '@nil-bench/protocol'
import { resolveSettings, VERSION } from '@nil-bench/vitest/settings'
import type { Command } from '../command.ts'

async function describeAdapter(given: string | undefined): Promise<Skeleton> {
  const { adapter } = resolveSettings(
    {},
    { ...process.env, ...(given && { NIL_BENCH_ADAPTER_URL: given }) },
    process.cwd(),
  )
  if (adapter?.url) {
    return new NilClient(adapter.url, adapter).describe().catch((error) => {
      throw error instanceof NoAnswerError
        ? new UsageError(`The adapter did not answer ${messageOf(error)}. Check that it is running there.`)
        : error
    })
  }
  const { handler, close } = await connectInProcess(referenceAdapter(VERSION), 10_000)
  return new NilClient(handler).describe().finally(close)
}

export const exportCommand: Command = {
  summary: 'Turn an adapter’s skeleton into BFCL functions, questions and answers, and OpenAI tools.',
  usage: 'export bfcl [options]',
  flags: {
    adapter: { value: '<url>', help: 'NIL_BENCH_ADAPTER_URL; default: the reference adapter' },
    out: { value: '<folder>', help: 'default bfcl-export' },
  },
  example: 'nil-bench export bfcl --adapter http://127.0.0.1:8787 --out bfcl-export',
  async run({ positionals, text }) {
    if (positionals.join() !== 'bfcl')
      throw new UsageError('The only format is bfcl, as in `nil-bench export bfcl`.')
    const { exportBfcl } = await import('@nil-bench/axes/calls')
    const { files, questions, skipped } = exportBfcl(await describeAdapter(text('adapter')))
    if (questions === 0)
      throw new UsageError(
        'describe gives the arguments of no verb, so there is nothing to export. Add verb_details to it.',
      )
    const out = text('out') ?? 'bfcl-export'
    writeAtomically(Object.entries(files).map(([name, content]) => [join(out, name), content]))
    console.log(
      `Wrote ${questions} questions to ${out}. Score a model on them with NIL_BENCH_BFCL_SET=${out} and \`vitest run --project calls\`.`,
    )
    if (skipped.length > 0)
      console.log(printable(`Left out, as describe does not give their arguments: ${skipped.join(', ')}`))
    return undefined
  },
}
