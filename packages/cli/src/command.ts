import type { ParseArgsConfig } from 'node:util'

export interface Invocation {
  positionals: string[]
  /** The value of a flag. */
  text(name: string): string | undefined
}

export interface Command {
  summary: string
  usage: string
  /** Each flag, with a placeholder for its value. */
  flags: Record<string, { value: string; help: string }>
  notes?: string
  example: string
  /** Returns the exit code, if it is not 0. */
  run(invocation: Invocation): Promise<number | undefined>
}

export function parserOptions({ flags }: Command): NonNullable<ParseArgsConfig['options']> {
  const own = Object.keys(flags).map((name) => [name, { type: 'string' }])
  return { ...Object.fromEntries(own), help: { type: 'boolean', short: 'h' } }
}

export function helpOf({ summary, usage, flags, notes, example }: Command): string {
  const lines = Object.entries(flags).map(
    ([name, { value, help }]) => `  ${`--${name} ${value}`.padEnd(20)} ${help}`,
  )
  return [`Usage: nil-bench ${usage}`, summary, lines.join('\n'), notes, `Example:\n  ${example}`]
    .filter(Boolean)
    .join('\n\n')
}

export function reportFolder(): string {
  return process.env.NIL_BENCH_OUT || 'reports/latest'
}
